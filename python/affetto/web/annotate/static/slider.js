// The slider of a curve. Each move is timed by the audio's own clock, so pauses and slow timers cannot shift it.

import { byId } from "../shared/text.js";

export class Slider {
  #input = byId("slider");
  #audio;
  #rate;
  #samples = [];
  #held = 0;

  /** Sample i is where the slider stood when `audio` had played i / `rate` seconds. */
  constructor(audio, rate) {
    this.#audio = audio;
    this.#rate = rate;
    this.#input.addEventListener("input", () => this.#moved());
  }

  reset() {
    this.#samples = [];
    this.#input.value = this.#held = 0;
  }

  nudge(amount) {
    this.#input.valueAsNumber += amount;
    this.#moved();
  }

  /** The samples up to where the audio is now. */
  samples() {
    while (this.#samples.length < this.#audio.currentTime * this.#rate) this.#samples.push(this.#held);
    return this.#samples;
  }

  #moved() {
    this.samples();
    this.#held = this.#input.valueAsNumber;
  }
}
