// The buttons that make the user's own model and set it aside, and what is said about it.

import { byId, say } from "/shared/text.js";
import { counted } from "./tracks.js";

export class OwnModel {
  #isBusy = false;

  /** `learn(goBack)` does the work, and gives the server's reply. */
  constructor(learn) {
    byId("learn").addEventListener("click", () => this.#press(learn, false));
    byId("go-back").addEventListener("click", () => this.#press(learn, true));
  }

  /** `state` is null on the map of a model that the user chose. Once the buttons are shown, they stay. */
  show(state) {
    if (!state) return;
    if (state.shown || state.rated) byId("own").hidden = false;
    byId("go-back").hidden = !state.shown;
    byId("learn").classList.toggle("due", state.new > 0);
    if (!this.#isBusy) say("learned", "");
    const due = `${counted(state.new, "rating")} ${state.new === 1 ? "is" : "are"} not learned yet.`;
    say("state", state.new ? due : state.shown ? `This is your own model, from ${counted(state.rated, "rating")}.` : "");
  }

  async #press(learn, goBack) {
    if (this.#isBusy) return;
    byId("learn").ariaDisabled = this.#isBusy = true;
    byId("learn").focus();
    say("learned", goBack ? "Going back…" : "Learning… With many thousands of tracks this takes minutes.");
    try {
      const { changed, missing, own } = await learn(goBack);
      const sentences = [
        `${counted(changed, "track")} changed ${changed === 1 ? "its" : "their"} word.`,
        `The commands now use ${own.shown ? "your own" : "the bundled"} model.`,
        changed && "If you use tags, run “affetto tag” again.",
        missing && `Left out, since the files were not found: ${counted(missing, "rating")}.`,
      ];
      say("learned", sentences.filter(Boolean).join(" "));
    } catch (error) {
      say("learned", "");
      say("problem", error.message);
    }
    byId("learn").ariaDisabled = this.#isBusy = false;
  }
}
