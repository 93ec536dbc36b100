// The library: where each track is, and which tracks are chosen. A track is known by its row.

const GREY = "#808791";

/** Text as it is searched: without case, accents or differences of width. */
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

export const signed = (value) => (value < -0.005 ? "−" : "") + Math.abs(value).toFixed(2);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export class Tracks {
  #contents;
  #texts;
  #colours;

  constructor(contents) {
    this.#contents = contents;
    this.#colours = new Map(contents.regions.map(({ word, colour }) => [word, colour]));
    this.count = contents.titles.length;
    this.chosen = new Uint8Array(this.count).fill(1);
    this.setRatings(contents.rated);
  }

  /** Take each rated track's row, place and mood. The other tracks are where the model put them. */
  setRatings(rated) {
    [this.x, this.y] = this.#contents.scores.map((scores) => Float64Array.from(scores));
    this.moods = [...this.#contents.moods];
    this.ratings = new Map(rated.map(([row, place]) => [row, place]));
    for (const [row, place, mood] of rated) {
      [this.x[row], this.y[row]] = place;
      this.moods[row] = mood;
    }
  }

  place = (row) => [this.x[row], this.y[row]];
  score = (row) => this.#contents.scores.map((scores) => scores[row]);
  title = (row) => this.#contents.titles[row];
  duration = (row) => this.#contents.durations[row];
  colour = (mood) => this.#colours.get(mood) ?? GREY;

  /** The artist and the album. Each is set apart, so that one written from right to left cannot turn the other. */
  tags(row) {
    const tags = [this.#contents.artists[row], this.#contents.albums[row]];
    return tags.filter(Boolean).map((tag) => `\u2068${tag}\u2069`).join(" · ");
  }

  /** Choose the tracks that have all the words of `search`, one of the `moods` if any is given, and lie in `box`.
   * They are taken from `among`, in its order, or else from all. */
  choose({ search, moods, box, among }) {
    const words = plain(search).split(/\s+/).filter(Boolean);
    const { artists, titles, albums } = this.#contents;
    if (words.length) this.#texts ??= titles.map((title, row) => plain(`${artists[row]} ${title} ${albums[row]}`));
    const within = (value, axis) => (value - box[0][axis]) * (value - box[1][axis]) <= 0;
    const rows = [];
    this.chosen.fill(0);
    for (const row of among ?? this.chosen.keys()) {
      this.chosen[row] =
        (!moods.size || moods.has(this.moods[row])) &&
        (!box || (within(this.x[row], 0) && within(this.y[row], 1))) &&
        words.every((word) => this.#texts[row].includes(word));
      if (this.chosen[row]) rows.push(row);
    }
    return rows;
  }
}
