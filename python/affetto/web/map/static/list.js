// The list of the chosen tracks. Its rows are made as it is scrolled, so its length costs nothing.

import { byId, clock } from "/shared/text.js";

const BATCH = 40;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children); // a string becomes text, never markup
  return made;
}

export class List {
  rows = [];
  #list = byId("list");
  #current = null;
  #gap = 0; // where the current track was, if it has left the list

  /** `play(row)` hears of a click, and `point(row)` of the track under the pointer or the focus, which may be null. */
  constructor(tracks, { play, point }) {
    this.tracks = tracks;
    const list = this.#list;
    const rowOf = (event) => (event.target.closest("button") ? Number(event.target.closest("button").value) : null);
    list.addEventListener("click", (event) => rowOf(event) !== null && play(rowOf(event)));
    for (const type of ["pointermove", "focusin"]) list.addEventListener(type, (event) => point(rowOf(event)));
    for (const type of ["pointerleave", "focusout"]) list.addEventListener(type, () => point(null));
    list.addEventListener("scroll", () => list.scrollTop + 2 * list.clientHeight > list.scrollHeight && this.#extend());
    list.addEventListener("keydown", (event) => {
      const side = { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
      if (!side) return;
      event.preventDefault();
      event.target.closest("li")?.[side]?.firstChild.focus();
    });
  }

  /** Show these rows. With `stay`, the list remains scrolled as it is. */
  show(rows, stay) {
    const { scrollTop, childElementCount } = this.#list;
    const focused = this.#list.querySelector(":focus")?.value;
    const index = this.rows.indexOf(this.#current);
    if (!stay || index >= 0) this.#gap = stay ? index : 0;
    this.rows = rows;
    this.#list.replaceChildren();
    this.#extend(stay ? Math.max(childElementCount, BATCH) : BATCH);
    this.#list.scrollTop = stay ? scrollTop : 0;
    this.#list.querySelector(`[value="${focused}"]`)?.focus();
  }

  /** The track after the current one, or with a `step` of −1 that before it; undefined at the ends. */
  beside(step) {
    const index = this.rows.indexOf(this.#current);
    return this.rows[index >= 0 ? index + step : this.#gap + Math.min(step, 0)];
  }

  /** Mark a track, and scroll to it if its row has been made, or is among the next to be. */
  setCurrent(row) {
    [this.#current, this.#gap] = [row, 0];
    const [list, index] = [this.#list, this.rows.indexOf(row)];
    if (index === list.childElementCount) this.#extend();
    const [item, frame] = [list.children[index], list].map((element) => element?.getBoundingClientRect());
    if (item) list.scrollTop += Math.min(item.top - frame.top, 0) + Math.max(item.bottom - frame.bottom, 0);
    for (const button of this.#list.querySelectorAll("button")) button.ariaCurrent = String(Number(button.value) === row);
  }

  #extend(count = BATCH) {
    const [tracks, first] = [this.tracks, this.#list.childElementCount];
    this.rows.slice(first, first + count).forEach((row, index) => {
      const button = element(
        "button",
        // Tab enters the list at its first track, and the arrows go on from there.
        { value: row, className: "word", tabIndex: first + index ? -1 : 0, ariaCurrent: String(row === this.#current) },
        element("span", {}, element("bdi", {}, tracks.title(row)), element("small", {}, tracks.tags(row))),
        element("small", {}, tracks.duration(row) ? clock(tracks.duration(row)) : ""),
      );
      button.style.setProperty("--mood", tracks.colour(tracks.moods[row]));
      this.#list.append(element("li", {}, button));
    });
  }
}
