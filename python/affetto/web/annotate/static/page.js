// The page shows what the server last said, and moves on only once the server has saved an answer.

import { post } from "../shared/api.js";
import { enter } from "./entry.js";
import { recall, remember } from "./memory.js";
import { insist } from "./online.js";
import { Player } from "./player.js";
import { Slider } from "./slider.js";
import { byId, say } from "../shared/text.js";
import { allow, applyOptions, arrange, draw } from "./view.js";

const CHOICES = { a: "A", b: "B", tie: "tie", skip: "skipped" };
const RETRY_MS = 300;
const REFRESH_MS = 3000;
const THANKS_MS = 3000;
const SLIDER_STEP = 0.1;

const complain = (text) => say("problem", text);

const rules = await post("rules", {}).catch((error) => {
  complain("The server does not answer. Reload the page in a moment.");
  throw error;
});
const send = rules.online ? insist : post;
const listener = await enter(rules, () => refresh(true));
const curves = rules.collect === "curves";

let state = null;
let trial = null; // the one that can be answered now: its tracks, its token, and when it was shown
let introduced = null; // the part of a study whose introduction the listener has passed
let busy = false;
let turn = 0;
let timer;

const automatic = () => !curves && (rules.controlled || byId("autoplay").checked);
const partOf = (reply) => (rules.controlled && reply.part ? `${reply.part[0]} ${Boolean(reply.practice)}` : null);
const waiting = () => partOf(state) !== null && partOf(state) !== introduced;
const heard = () => player.heard(rules.listen);

const slider = new Slider(document.querySelector("#side-a audio"), rules.sample_rate);
const player = new Player({
  follows: automatic,
  once: curves,
  advanced: () => allow(rules, Boolean(trial), heard()),
  ended: () => curves && saveCurve(),
  failed: () => complain(`An excerpt could not be loaded. Play it to try again${rules.forced ? "" : ", or skip"}.`),
});

/**
 * Fetch the state, and a trial if none is shown or a newly named listener needs another.
 * A reply that a later request has overtaken is dropped.
 */
async function refresh(renamed = false) {
  const own = ++turn;
  clearTimeout(timer);
  try {
    const reply = await send("state", { ...listener, keep_pair: Boolean(trial) && !renamed });
    if (own !== turn) return;
    if (trial && !(renamed && (reply.last || reply.trial))) return show(reply);
    complain("");
    present({ ...reply, resumed: Boolean(reply.last) }, reply.pair && !rules.listen ? "Play both, then choose." : "", false);
  } catch (error) {
    if (own !== turn) return;
    if (!trial) complain(error.message);
    timer = setTimeout(() => refresh(renamed), REFRESH_MS);
  }
}

/** Send an answer or an undo. On failure the trial stays, and sending it again is safe. */
async function change(action, body, done, failed) {
  if (busy) return;
  busy = true;
  ++turn;
  clearTimeout(timer);
  try {
    const reply = await send(action, { ...listener, ...body });
    complain(reply.notice ?? "");
    present(reply, reply.notice ? "" : done(reply), true);
    if (reply.completion && rules.online) timer = setTimeout(() => location.assign(reply.completion), THANKS_MS);
  } catch (error) {
    say("status", "");
    complain(`${failed} ${error.message}`);
    byId("save").hidden = !Array.isArray(body.choice);
    if (state.pending) timer = setTimeout(refresh, REFRESH_MS);
  } finally {
    busy = false;
  }
}

function choose(choice) {
  if (!trial || !(choice === "skip" || heard())) return;
  const [a, b] = trial.tracks.map((track) => track.id);
  const timing = { played: player.played(), response_time: (performance.now() - trial.shown) / 1000 };
  const what = Array.isArray(choice) ? "your curve" : (CHOICES[choice] ?? choice);
  const saved = (reply) => `Saved: ${what}. ${state.practice ? "That was practice" : `${reply.answered} answered`}.`;
  change("answer", { a, b, trial: trial.token, choice, ...timing }, saved, "Not saved.");
}

function saveCurve() {
  if (heard()) choose(slider.samples());
  else present(state, "Part of the music was jumped over. Please play it again.", false);
}

function undo() {
  if (state?.last) change("undo", { last: state.last }, () => "Your last answer was removed.", "Not undone.");
}

/** Without a resume code, only the last answer brings the thanks. The tab keeps them until someone else enters. */
function withEnding(reply) {
  const key = JSON.stringify(listener);
  if ("thanks" in reply) sessionStorage.setItem(key, JSON.stringify({ thanks: reply.thanks, completion: reply.completion }));
  return { ...JSON.parse(sessionStorage.getItem(key)), ...reply };
}

function present(reply, message, play) {
  state = reply = reply.finished && !rules.online ? withEnding(reply) : reply;
  const tracks = waiting() ? [] : (reply.pair ?? (reply.track ? [reply.track] : []));
  trial = tracks.length ? { tracks, token: reply.trial, shown: performance.now() } : null;
  player.load(tracks);
  slider.reset();
  byId("save").hidden = true;
  show(reply);
  say("status", message || (trial || waiting() || reply.finished ? "" : "Getting tracks ready…"));
  if (waiting()) byId("continue").focus();
  else if (reply.finished) byId("finish").focus();
  else if (play && automatic() && !document.hidden) player.toggle(0);
}

function show(reply) {
  state = reply;
  draw(rules, state, waiting());
  allow(rules, Boolean(trial), heard());
  applyOptions(rules, state);
  if (state.pending || !(trial || waiting() || state.finished)) timer = setTimeout(refresh, trial ? REFRESH_MS : RETRY_MS);
}

function proceed() {
  introduced = partOf(state);
  byId("continue").blur(); // so that space plays, and does not press it again
  present(state, "", true);
}

for (const option of document.querySelectorAll("#options input")) {
  option.checked = recall(option.id) !== false;
  option.addEventListener("change", () => {
    remember(option.id, option.checked);
    applyOptions(rules, state);
  });
}

const choices = Object.fromEntries(Object.keys(CHOICES).map((key) => [`choose-${key}`, () => choose(key)]));
for (const [id, action] of Object.entries({ undo, save: saveCurve, continue: proceed, ...choices })) {
  byId(id).addEventListener("click", (event) => event.detail < 2 && action()); // a double click is one answer
}

// A click leaves the focus where it was, so that space still plays and does not repeat an answer.
byId("trial").addEventListener("mousedown", (event) => {
  if (!event.target.closest("button")) return;
  event.preventDefault();
  document.activeElement.blur();
});

// On a phone that is put away the music would play on, and count as heard.
document.addEventListener("visibilitychange", () => document.hidden && rules.controlled && player.pause());

const [down, up] = [-SLIDER_STEP, SLIDER_STEP].map((step) => () => slider.nudge(step));
const keys = {
  " ": () => player.switchSides(),
  ...(rules.undo && { u: undo }),
  ...(!rules.forced && { s: () => choose("skip") }),
  ...{
    comparisons: {
      1: () => player.toggle(0),
      2: () => player.toggle(1),
      a: () => choose("a"),
      arrowleft: () => choose("a"),
      b: () => choose("b"),
      arrowright: () => choose("b"),
      ...(!rules.forced && { t: () => choose("tie") }),
    },
    ratings: Object.fromEntries(Array.from({ length: rules.points }, (_, i) => [i + 1, () => choose(i + 1)])),
    curves: { arrowleft: down, arrowdown: down, arrowright: up, arrowup: up },
  }[rules.collect],
};

document.addEventListener("keydown", (event) => {
  if (event.target.id === "participant") return;
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  const action = keys[event.key.toLowerCase()];
  if (!action || !byId("shortcuts").checked || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === " " && event.target.matches("button, summary, [type=checkbox]")) return;
  event.preventDefault();
  if (!event.repeat || action === up || action === down) action();
});

arrange(rules, choose);
applyOptions(rules, state);
refresh();
