// A public study: getting a place in it, and keeping on through a bad connection.

import { post } from "../shared/api.js";
import { byId, say } from "../shared/text.js";
import { recall, remember } from "./memory.js";

const LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const PLACEHOLDER = /[{}[\]<>%]/; // as in {{%PROLIFIC_PID%}}, if nobody has filled it in
const PATIENCE_MS = 15_000;
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 8000;

/** As `post`, but send again for as long as the fault may pass. The server takes each request once, however often it comes. */
export async function insist(action, body) {
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
    try {
      const reply = await post(action, body, patience.signal);
      say("connection", "");
      return reply;
    } catch (error) {
      const isFinal = error.status < 500 && error.status !== 429;
      const cause = error.status ? error.message : "The study cannot be reached just now.";
      say("connection", isFinal ? "" : `${cause} Please keep this page open: it will go on by itself.`);
      if (isFinal) throw error;
    } finally {
      clearTimeout(timer);
    }
    await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random() / 2))); // so that not all come at once
  }
}

/**
 * Return what every request must carry. The browser keeps it, so a reload, another tab or another day needs no welcome.
 * `welcome(attempt)` shows the form until `attempt` succeeds.
 */
export async function join(rules, welcome) {
  const address = new URL(location);
  const linked = (rules.parameter && address.searchParams.get(rules.parameter)?.trim()) || "";
  const id = PLACEHOLDER.test(linked) ? "" : linked;

  async function admit(name, entry, resume) {
    const { participant } = await insist("join", { participant: name, code: entry.code, resume });
    keep(name, entry);
    if (rules.parameter) address.searchParams.set(rules.parameter, name);
    history.replaceState(null, "", address);
    say("listener", participant);
    say("own-code", entry.code.toUpperCase().replace(/[-\s]/g, "").replace(/.{4}(?=.)/g, "$&-"));
    byId("leave").hidden = true;
    byId("entered").hidden = false;
    return { code: entry.code, consented_at: entry.consented_at };
  }

  const earlier = kept(id);
  const resumed = earlier?.consent === rules.consent && (await admit(id, earlier, false).catch(() => null));
  if (resumed) return resumed;

  byId("name").value = id;
  byId("naming").hidden = byId("name").disabled = Boolean(id) || !rules.parameter;
  byId("returning").hidden = false;
  say("name-label", "Your participant ID");
  say("name-note", "The link did not bring it along. Please copy it from the site that sent you here.");
  say("refusal", rules.refusal);
  return welcome((name, consented_at) => {
    const typed = byId("code").value.trim();
    const code = typed || kept(name)?.code || newCode();
    if (!typed) keep(name, { code }); // before it is sent, in case the reply is lost
    return admit(name, { code, consent: rules.consent, consented_at }, Boolean(typed));
  });
}

const newCode = () => Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => LETTERS[byte % 32]).join("");
const kept = (name) => recall(`${location.pathname} ${name}`);
const keep = (name, entry) => remember(`${location.pathname} ${name}`, entry);
