// Drawing the page from the study's rules and the state that the server last sent.

import { showRanking } from "./ranking.js";
import { byId, prose, say } from "../shared/text.js";

const show = (id, shown) => (byId(id).hidden = !shown);

/** Lay the page out for the kind of labels. `rate(point)` hears of a click on the rating scale. */
export function arrange(rules, rate) {
  const pairs = rules.collect === "comparisons";
  const curves = rules.collect === "curves";
  if (rules.title) document.title = rules.title;
  document.body.classList.toggle("single", !pairs);
  show("choose-tie", pairs && !rules.forced);
  show("choose-skip", !rules.forced);
  show("undo", rules.undo);
  show("slider", curves);
  show("autoplay-option", !rules.controlled && !curves);
  show("options", true);
  if (!pairs) {
    say("reveal-text", "Show names");
    say("keys-text", `Keys (space plays, ${curves ? "arrows move the slider" : "numbers answer"})`);
    byId("side-a").setAttribute("aria-label", "Excerpt");
    byId("play-a").setAttribute("aria-keyshortcuts", "Space");
  }
  for (let point = 1; rules.collect === "ratings" && point <= rules.points; point++) {
    const button = byId("points").appendChild(document.createElement("button"));
    button.textContent = point;
    button.addEventListener("click", (event) => event.detail < 2 && rate(point)); // a double click is one answer
  }
  byId("points").firstChild?.setAttribute("aria-describedby", "low");
  byId("points").lastChild?.setAttribute("aria-describedby", "high");
}

/** `waiting` says that the introduction to a part of the study stands in the trial's place. */
export function draw(rules, state, waiting) {
  const asking = !state.finished && !waiting;
  const skipped = state.skipped ? `, ${state.skipped} skipped` : "";
  const goal = state.answered > state.goal ? "" : ` of ${state.goal}`;
  say("question", state.finished && rules.controlled ? "That is all" : state.question);
  say("count", state.practice ? `Practice ${state.practice.join(" of ")}` : `${state.answered}${goal} answered${skipped}`);
  say("low", state.ends[0]);
  say("high", state.ends[1]);
  byId("progress").max = Math.max(1, state.goal);
  byId("progress").value = state.answered;
  byId("undo").disabled = !state.last;
  byId("choose-skip").disabled = !asking;
  show("pair", asking);
  show("scale", asking && rules.collect !== "comparisons");
  show("others", true);

  show("intro", waiting);
  if (waiting) prose("intro-text", ...introduction(rules, state));
  prose("reminder-text", rules.instructions, state.instructions);
  show("reminder", !state.finished && byId("reminder-text").textContent);
  show("finish", state.finished || state.answered >= state.goal);
  const last = `That was the last ${rules.collect === "comparisons" ? "pair" : "excerpt"}. Thank you.`;
  const end = state.finished ? last : "You have reached the goal. More answers still help.";
  prose("finish-text", state.thanks || end, state.command && "To make a model of the answers, run:");
  show("way-back", rules.online && !state.finished); // at the end it would be taken for the code that pays
  show("completion", state.completion);
  if (state.completion) byId("completion").href = state.completion;
  say("command", state.command ?? "");
  if (state.ranking) showRanking(state);
}

/** Let the listener answer, or say what they must do first. `open` says that a trial is on the page. */
export function allow(rules, open, heard) {
  for (const button of document.querySelectorAll(".choose, #choose-tie, #points button")) {
    button.disabled = !(open && heard);
  }
  const each = rules.collect === "comparisons" ? "each excerpt" : "the excerpt";
  const wait = rules.listen < rules.seconds
    ? `Listen to ${each} for at least ${rules.listen} s.`
    : `Listen to ${each} to its end.`;
  const curve = "Press play, and move the slider whenever your answer changes. All is saved when the music ends.";
  say("hint", !open || !rules.listen ? "" : rules.collect === "curves" ? curve : heard ? "You can answer now." : wait);
}

export function applyOptions(rules, state) {
  const named = !rules.blind && byId("reveal").checked;
  show("reveal-option", !rules.blind);
  show("standing", named && state?.ranking);
  document.body.classList.toggle("blind", !named);
  document.body.classList.toggle("no-keys", !byId("shortcuts").checked);
}

function introduction(rules, { part, practice, instructions, resumed }) {
  const practised = rules.practice ? "From here on, your answers count." : "";
  return [
    resumed && "Welcome back. You go on from the answers that are saved under this name.",
    resumed && !rules.online && "If you have not answered before, press Change listener and ask for another name.",
    part[1] > 1 && `This is part ${part[0]} of ${part[1]}. Each part asks a question of its own.`,
    instructions,
    practice ? "First some practice, which does not count. Use it to set a comfortable volume." : practised,
    rules.collect !== "curves" && "The music starts when you continue.",
  ];
}
