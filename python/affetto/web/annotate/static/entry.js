// Who is listening. It is kept for as long as the tab is open, so a reload goes on where the listener was.

import { byId, prose, say } from "../shared/text.js";
import { join } from "./online.js";

/**
 * Return what every request must carry: `participant`, and `consented_at`. A blind page first waits for both at its
 * welcome. Any other lets the name be changed at any time, and then calls `renamed`.
 */
export async function enter(rules, renamed) {
  if (rules.online) return join(rules, (attempt) => welcome(rules, attempt));
  const key = JSON.stringify([rules.blind, rules.title, rules.instructions, rules.consent]); // consent is to one text
  const stored = JSON.parse(sessionStorage.getItem(key));
  const store = (entry) => sessionStorage.setItem(key, JSON.stringify(entry));

  if (rules.blind) {
    byId("name").value = rules.participant;
    const entry = stored ?? (await welcome(rules, (participant, consented_at) => ({ participant, consented_at })));
    store(entry);
    say("listener", entry.participant);
    byId("entered").hidden = false;
    byId("leave").addEventListener("click", () => {
      sessionStorage.removeItem(key);
      location.reload();
    });
    return entry;
  }

  const entry = stored ?? { participant: rules.participant };
  byId("who").hidden = false;
  byId("participant").value = entry.participant;
  byId("participant").addEventListener("change", (event) => {
    entry.participant = event.target.value;
    store(entry);
    renamed();
  });
  byId("who").addEventListener("submit", (event) => {
    event.preventDefault();
    byId("participant").blur();
  });
  return entry;
}

/** Show the welcome until `attempt(name, time of consent)` succeeds, and return what that gives. */
async function welcome(rules, attempt) {
  if (rules.title) document.title = rules.title;
  say("title", rules.title || "A listening study");
  prose("welcome-text", rules.instructions);
  prose("consent-text", rules.consent);
  byId("consent").hidden = byId("agree").disabled = !rules.consent;
  byId("agree").checked = false; // a browser may bring back the tick of the listener before
  byId("trial").hidden = true;
  byId("welcome").hidden = false;
  if (!rules.instructions && !rules.consent) byId("name").focus();
  byId("welcome").addEventListener("submit", (event) => event.preventDefault());
  let entry;
  while (!entry) {
    await new Promise((resolve) => byId("welcome").addEventListener("submit", resolve, { once: true }));
    try {
      entry = await attempt(byId("name").value.trim(), new Date().toISOString());
    } catch (error) {
      say("refusal", error.message);
      byId("refusal").scrollIntoView();
    }
  }
  byId("welcome").hidden = true;
  byId("trial").hidden = false;
  scrollTo(0, 0);
  return entry;
}
