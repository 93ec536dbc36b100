// The page: it joins the map, the list and the player, and saves ratings and playlists.

import { post } from "/shared/api.js";
import { byId, say } from "/shared/text.js";
import { followKeys, followPointers } from "./gestures.js";
import { List } from "./list.js";
import { OwnModel } from "./own.js";
import { Plane } from "./plane.js";
import { Player } from "./player.js";
import { Tracks, counted, signed } from "./tracks.js";
import { View } from "./view.js";

const TOAST = 8000; // milliseconds
const SLIDER_STEPS = 200;
const STEPS = { previous: -1, next: 1 };

const contents = await post("contents", {}).catch((error) => {
  say("problem", error.message);
  throw error;
});
const tracks = new Tracks(contents);
const plane = new Plane(tracks, new View(contents.spans, contents.limits), contents);
const list = new List(tracks, { play: (row) => play(row, true), point: (row) => plane.mark({ pointed: row }) });
const player = new Player(plane, contents, { ended: playNext, failed: (message) => say("problem", message) });
const own = new OwnModel(learn);
const sliders = [byId("slider-0"), byId("slider-1")];
const moods = new Set();
const lots = Float64Array.from(contents.titles, Math.random);
const latestPlaces = new Map();
let alike = null; // the rows that "More like this" gave
let playsThroughList = false;
let saving = Promise.resolve();
let toastTimer;

/** Say what has been done, for a while. `undo` takes it back, and stays on Ctrl-Z until something else is done. */
function tell(message, undo) {
  say("status", message);
  Object.assign(byId("undo"), { hidden: !undo, onclick: undo });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => {
    say("status", "");
    byId("undo").hidden = true;
  }, TOAST);
}

// Choosing tracks

const orders = new Map([
  ["Library order", null],
  ["Shuffled", (row) => lots[row]],
  ...["x", "y"].flatMap((side, axis) => [
    [`Rising ${contents.axes[axis]}`, (row) => tracks[side][row]],
    [`Falling ${contents.axes[axis]}`, (row) => -tracks[side][row]],
  ]),
]);

function choose({ stay = false } = {}) {
  const [search, box, key] = [byId("search").value, plane.marks.box, [...orders.values()][byId("order").selectedIndex]];
  const rows = tracks.choose({ search, moods, box, among: alike });
  list.show(key ? rows.sort((a, b) => key(a) - key(b)) : rows, stay);
  const minutes = Math.round(rows.reduce((sum, row) => sum + tracks.duration(row), 0) / 60);
  const length = minutes >= 180 ? counted(Math.round(minutes / 60), "hour") : minutes && counted(minutes, "minute");
  say("count", rows.length ? [counted(rows.length, "track"), length].filter(Boolean).join(" · ") : "No track fits");
  byId("save").disabled = !rows.length;
  byId("clear").hidden = !(search || box || moods.size || alike);
  byId("seed").hidden = !alike;
  byId("order").options[0].text = alike ? "Nearest first" : "Library order";
  showSteps();
  for (const chip of byId("moods").children) chip.setAttribute("aria-pressed", moods.has(chip.textContent));
  plane.redraw();
}

function select(box) {
  plane.mark({ box });
  choose();
}

for (const mood of new Set([...contents.regions.map(({ word }) => word), ...contents.moods.filter(Boolean)])) {
  const chip = Object.assign(document.createElement("button"), { textContent: mood });
  chip.style.setProperty("--mood", tracks.colour(mood));
  chip.addEventListener("click", () => {
    if (!moods.delete(mood)) moods.add(mood);
    choose();
  });
  byId("moods").append(chip);
}
byId("order").append(...[...orders.keys()].map((name) => new Option(name)));
byId("order").addEventListener("change", () => choose());
byId("search").addEventListener("input", () => choose());
byId("search").addEventListener("keydown", (event) => {
  if (event.isComposing || !list.rows.length) return;
  if (event.key === "Enter") play(list.rows[0], true);
  else if (event.key === "ArrowDown") byId("list").querySelector("button").focus();
});

/** Drop all that narrows the list, and show these rows, or with null every track. */
function startOver(rows) {
  byId("search").value = "";
  moods.clear();
  alike = rows;
  select(null);
}

byId("clear").addEventListener("click", () => {
  startOver(null);
  byId("count").focus();
});

byId("like").addEventListener("click", async () => {
  const row = player.row;
  try {
    const { rows } = await post(`${contents.opening}/like`, { row });
    say("seed-title", tracks.title(row));
    byId("order").selectedIndex = 0;
    playsThroughList = true;
    startOver(rows);
  } catch (error) {
    say("problem", error.message);
  }
});

byId("save").addEventListener("click", async () => {
  const rows = list.rows;
  try {
    const { text, count } = await post(`${contents.opening}/playlist`, { rows });
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    const download = `${[...moods].join(" and ") || "affetto"}.m3u8`;
    Object.assign(document.createElement("a"), { href, download }).click();
    const left = count < rows.length ? ` Left out, as copies or as not music: ${rows.length - count}.` : "";
    tell(`Your browser is saving a playlist of ${counted(count, "track")}.${left}`);
  } catch (error) {
    say("problem", error.message);
  }
});

// Listening

function play(row, throughList = false) {
  playsThroughList = throughList;
  if (row === player.row) return player.toggle();
  say("problem", contents.notice);
  makeCurrent(row, true);
}

/** Go on down the list, unless the listener may be about to rate the track that has ended. */
function playNext() {
  const isRating = plane.marks.held || sliders.includes(document.activeElement);
  if (playsThroughList && !isRating) step(1);
}

function step(direction) {
  const row = list.beside(direction);
  if (row !== undefined) play(row, true);
}

function showSteps() {
  for (const [id, direction] of Object.entries(STEPS)) byId(id).ariaDisabled = String(list.beside(direction) === undefined);
}

for (const [id, direction] of Object.entries(STEPS)) {
  byId(id).addEventListener("click", () => step(direction));
  navigator.mediaSession?.setActionHandler(`${id}track`, () => step(direction));
}

function makeCurrent(row, sound) {
  player.load(row, sound);
  list.setCurrent(row);
  showSteps();
  plane.view.reveal(plane.placeOf(row));
  plane.mark({ current: row, held: plane.marks.held?.row === row ? plane.marks.held : null });
  plane.redraw();
  showCard();
}

function showCard() {
  const row = player.row;
  if (row === null) return;
  [byId("idle").hidden, byId("now").hidden] = [true, false];
  say("title", (byId("title").title = tracks.title(row)));
  say("tags", (byId("tags").title = tracks.tags(row)));
  say("mood", tracks.moods[row]);
  byId("mood").style.setProperty("--mood", tracks.colour(tracks.moods[row]));
  plane.placeOf(row).forEach((value, axis) => {
    sliders[axis].value = value;
    say(`value-${axis}`, signed(value));
  });
  say("whose", tracks.ratings.has(row) ? "This is your rating." : "Not how it feels? Drag its dot, or a slider.");
  byId("forget").hidden = !tracks.ratings.has(row);
}

// Rating

/** Save a track's place, or with null remove its rating. Ratings are saved one at a time, in their order. */
function rate(row, place, isUndo = false) {
  const held = place && { row, place };
  plane.mark({ held });
  if (row !== player.row && !isUndo) makeCurrent(row, false);
  latestPlaces.set(row, place);
  saving = saving.then(async () => {
    if (latestPlaces.get(row) !== place) return; // the track has been moved again meanwhile, as by a key that repeats
    const before = tracks.ratings.get(row) ?? null;
    try {
      const reply = await post(`${contents.opening}/rate`, { row, place });
      tracks.setRatings(reply.rated);
      showRatings(reply);
      tell(`${place ? "Saved in" : "Removed from"} ${reply.table}`, isUndo ? null : () => rate(row, before, true));
    } catch (error) {
      tell("");
      say("problem", `The change was not saved. ${error.message}`);
    }
    if (plane.marks.held === held) plane.mark({ held: null });
    choose({ stay: true });
    showCard();
  });
}

/** Make the user's own model from the ratings so far, or set it aside, and show the new scores. */
async function learn(goBack) {
  await saving;
  const reply = await post(`${contents.opening}/learn`, { go_back: goBack });
  if (alike) ({ rows: alike } = await post(`${contents.opening}/like`, { row: alike[0] }));
  Object.assign(contents, reply);
  tracks.setRatings(reply.rated);
  showRatings(reply);
  choose({ stay: true });
  showCard();
  player.fetchCurve();
  return reply;
}

function showRatings({ rated, command, notice, own: state }) {
  own.show(state);
  byId("train").hidden = !command;
  say("rated", `Learn from the ${counted(rated.length, "track")} that you rated`);
  say("command", command);
  say("problem", (contents.notice = notice));
}

sliders.forEach((slider, axis) => {
  const [min, max] = contents.limits[axis];
  Object.assign(slider, { min, max, step: (max - min) / SLIDER_STEPS });
  say(`axis-${axis}`, contents.axes[axis]);
  const place = () => plane.view.limited(plane.placeOf(player.row).with(axis, slider.valueAsNumber));
  slider.addEventListener("input", () => {
    plane.mark({ held: { row: player.row, place: place() } });
    showCard();
  });
  slider.addEventListener("change", () => rate(player.row, place()));
});
byId("forget").addEventListener("click", () => {
  rate(player.row, null);
  sliders[0].focus();
});

document.addEventListener("keydown", (event) => {
  if (event.target === byId("search")) return;
  const isCommand = event.ctrlKey || event.metaKey;
  if (event.key === "/" && !isCommand) byId("search").select();
  else if (event.key === "z" && isCommand) byId("undo").click();
  else if (/^[np]$/.test(event.key) && !isCommand && !event.altKey && event.target !== byId("order")) step(event.key === "n" ? 1 : -1);
  else if (event.key === " " && !event.target.matches("button, select, summary")) player.toggle();
  else return;
  event.preventDefault();
});

for (const follow of [followPointers, followKeys]) follow(plane, { play, rate, select });
showRatings(contents);
choose();
