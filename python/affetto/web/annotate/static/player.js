// The one or two excerpts of a trial. One sounds at a time.

import { byId, clock, fileName } from "../shared/text.js";

const SLACK = 0.05; // seconds by which playing a whole excerpt may measure less than its length

export class Player {
  #sides;
  #current = null;
  #once;

  /**
   * `follows()` tells whether B plays by itself after A, and with `once` nothing can be played a second time.
   * `advanced()` hears that the audio has moved on, `ended()` that it is at its end, and `failed()` that it is broken.
   */
  constructor({ follows, once, advanced, ended, failed }) {
    this.#once = once;
    this.#sides = ["A", "B"].map((letter) => {
      const card = byId(`side-${letter.toLowerCase()}`);
      const [audio, button, bar, name, span] = ["audio", ".play", ".played", ".name", ".span"].map((selector) =>
        card.querySelector(selector),
      );
      return { letter, card, audio, button, bar, name, span, track: null, begun: false, played: 0, position: 0 };
    });
    this.#sides.forEach((side, index) => {
      side.button.addEventListener("click", () => this.toggle(index));
      for (const event of ["play", "pause", "emptied", "timeupdate", "durationchange"]) {
        side.audio.addEventListener(event, () => this.#draw(side));
      }
      side.audio.addEventListener("seeking", () => (side.position = side.audio.currentTime)); // a jump is not heard
      side.audio.addEventListener("timeupdate", () => {
        this.played();
        advanced();
      });
      side.audio.addEventListener("error", () => side.track && failed());
      side.audio.addEventListener("ended", () => {
        if (follows() && !this.#sides[1 - index].begun) this.toggle(1 - index);
        ended();
      });
    });
  }

  /**
   * Take the tracks of a new trial: two, one or none. The two audio elements are kept and both are loaded, because iOS
   * lets a script play only an element that was once loaded or played in answer to a touch.
   */
  load(tracks) {
    this.#current = null;
    this.#sides.forEach((side, index) => {
      Object.assign(side, { track: tracks[index] ?? null, begun: false, played: 0, position: 0 });
      side.name.title = side.track?.name ?? "";
      side.name.textContent = fileName(side.name.title);
      if (side.track) side.audio.src = `audio/${side.track.id}`;
      else side.audio.removeAttribute("src");
      side.audio.load();
    });
    this.#sides.forEach((side) => this.#draw(side));
  }

  /** Pause side 0 or 1 if it sounds; or else play it from where it stopped, and pause the other. */
  toggle(index) {
    const side = this.#sides[index];
    if (!side.track || (this.#once && side.audio.ended)) return;
    if (!side.audio.paused) return side.audio.pause();
    this.#sides[1 - index].audio.pause();
    if (side.audio.error) side.audio.load();
    this.#current = index;
    side.begun = true;
    side.audio.play().catch(() => {}); // cut off by the next trial, or already reported as an error event
  }

  pause() {
    for (const side of this.#sides) side.audio.pause();
  }

  /** Play the other side. With one track, play or pause it. */
  switchSides() {
    this.toggle(this.#current === 0 && this.#sides[1].track ? 1 : 0);
  }

  /** The seconds of each track that have been played, by the audio's clock. A part played twice counts twice. */
  played() {
    return this.#sides
      .filter((side) => side.track)
      .map((side) => {
        if (!side.audio.seeking) side.played += Math.max(0, side.audio.currentTime - side.position);
        side.position = side.audio.currentTime;
        return side.played;
      });
  }

  /** Whether each track has been played for so many seconds, or else to its end. */
  heard(seconds) {
    return this.played().every((time, index) => time >= seconds || time >= this.#sides[index].audio.duration - SLACK);
  }

  #draw({ letter, card, audio, button, bar, span, track }) {
    const playing = !audio.paused && !audio.error;
    card.classList.toggle("playing", playing);
    button.disabled = !track;
    button.setAttribute("aria-label", `${playing ? "Pause" : "Play"}${this.#sides[1].track ? ` ${letter}` : ""}`);
    bar.style.transform = `scaleX(${audio.currentTime / audio.duration || 0})`;
    span.textContent = track && audio.duration ? `${clock(track.start)} to ${clock(track.start + audio.duration)}` : "";
  }
}
