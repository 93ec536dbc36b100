// Playing one track, and its curve. A track comes as its own file, or as WAV pieces if the browser cannot play that.

import { post } from "/shared/api.js";
import { byId, clock, say } from "/shared/text.js";
import { clamp } from "./view.js";

const DWELL = 200; // milliseconds that a track stays chosen before its curve is asked for
const SEEK_KEYS = { ArrowLeft: -5, ArrowRight: 5 }; // seconds
const LEAST_RANGE = 0.5; // of half the map's height, so that a curve that hardly moves looks flat
const SLACK = 0.1; // seconds

export class Player {
  row = null;
  #audio = byId("audio");
  #piece = null; // the number of the piece that is loaded, or null for the track's own file
  #curve = null;
  #wanted = false; // whether it should be sounding

  /** `ended()` hears that a track is over, and `failed(message)` that it cannot be played. */
  constructor(plane, contents, { ended, failed }) {
    Object.assign(this, { plane, contents, inPieces: new Set(contents.in_pieces) });
    const audio = this.#audio;
    for (const type of ["play", "pause", "emptied", "timeupdate", "durationchange"]) {
      audio.addEventListener(type, () => this.#draw());
    }
    audio.addEventListener("ended", () => {
      const hasMore = this.#piece !== null && this.#time < this.#duration - SLACK;
      if (hasMore && audio.duration > contents.piece_seconds - SLACK) this.#open((this.#piece + 1) * contents.piece_seconds);
      else ended();
    });
    audio.addEventListener("error", () => {
      if (this.#piece === null) {
        this.inPieces.add(this.row);
        this.#open(this.#time);
      } else if (this.#wanted) failed("This track cannot be played. Its file may have moved, or Affetto has stopped.");
    });
    byId("play").addEventListener("click", () => this.toggle());
    byId("seek").addEventListener("input", (event) => this.#seek(event.target.valueAsNumber));
    byId("seek").addEventListener("keydown", (event) => {
      if (!(event.key in SEEK_KEYS)) return;
      event.preventDefault();
      this.#seek(this.#time + SEEK_KEYS[event.key]);
    });
  }

  /** Take another track, and start it if it is to `sound`. */
  load(row, sound) {
    [this.row, this.#wanted] = [row, sound];
    this.#setCurve(null);
    this.#open(0);
    setTimeout(() => this.row === row && this.fetchCurve(), DWELL);
  }

  async fetchCurve() {
    const row = this.row;
    if (row === null) return;
    const curve = await post(`${this.contents.opening}/curve`, { row }).catch(() => null); // playing reports the fault
    if (this.row === row && curve?.times.length) this.#setCurve(curve);
  }

  toggle() {
    if (this.row === null) return;
    this.#wanted = this.#audio.paused || Boolean(this.#audio.error);
    if (!this.#wanted) this.#audio.pause();
    else if (this.#audio.ended || this.#audio.error) this.#open(0);
    else this.#sound();
  }

  get #time() {
    return (this.#piece ?? 0) * this.contents.piece_seconds + this.#audio.currentTime;
  }

  get #duration() {
    const measured = this.#piece === null && Number.isFinite(this.#audio.duration) && this.#audio.duration;
    return measured || this.plane.tracks.duration(this.row) || this.#curve?.times.at(-1) || this.#audio.duration || 0;
  }

  #pieceAt(time) {
    return this.inPieces.has(this.row) ? Math.floor(time / this.contents.piece_seconds) : null;
  }

  #open(time) {
    this.#piece = this.#pieceAt(time);
    this.#audio.src = `/api/${this.contents.opening}/audio/${this.row}${this.#piece === null ? "" : `/${this.#piece}`}`;
    this.#audio.currentTime = time - (this.#piece ?? 0) * this.contents.piece_seconds;
    if (this.#wanted) this.#sound();
  }

  #sound() {
    this.#audio.play().catch(() => {}); // cut off by the next track, or already reported as an error event
  }

  #seek(to) {
    const time = clamp(to, 0, Math.max(0, this.#duration - SLACK));
    this.#wanted = !this.#audio.paused;
    if (this.#pieceAt(time) === this.#piece) this.#audio.currentTime += time - this.#time;
    else this.#open(time);
  }

  #setCurve(curve) {
    this.#curve = curve;
    const [xs, ys] = curve?.values ?? [[], []];
    const [low, high] = [Math.min, Math.max].map((end) => [...xs, ...ys].reduce((a, b) => end(a, b), xs[0]));
    const range = 1.2 * Math.max(high - low, LEAST_RANGE * this.contents.spans[1][1]);
    const height = (value) => 0.5 - (value - (low + high) / 2) / range;
    [xs, ys].forEach((values, axis) => {
      const points = values.map((value, step) => `${curve.times[step] / (curve.times.at(-1) || 1)},${height(value)}`);
      byId(`curve-${axis}`).setAttribute("points", points.join(" "));
    });
    this.plane.mark({ trail: curve && xs.map((x, step) => [x, ys[step]]) });
    this.#draw();
  }

  #draw() {
    const [time, duration, playing] = [this.#time, this.#duration, !this.#audio.paused && !this.#audio.error];
    byId("card").classList.toggle("playing", playing);
    byId("play").ariaLabel = playing ? "Pause" : "Play";
    Object.assign(byId("seek"), { max: duration, value: time, ariaValueText: clock(time) });
    say("time", clock(time));
    say("length", clock(duration));
    const step = this.#curve?.times.findLastIndex((start) => start <= time) ?? -1;
    this.plane.mark({ moment: this.plane.marks.trail?.[step] ?? null });
  }
}
