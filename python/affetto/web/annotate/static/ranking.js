// The top and the bottom of the listener's own ranking.

import { byId, fileName } from "../shared/text.js";

export function showRanking(state) {
  const rows = (state.ranking ?? []).map(({ place, name, level }, index, all) => {
    const row = document.createElement("li");
    row.value = place;
    row.classList.toggle("after-gap", index > 0 && place > all[index - 1].place + 1);
    const [number, title, bar] = ["place", "title", "level"].map((className) =>
      row.appendChild(Object.assign(document.createElement("span"), { className })),
    );
    number.textContent = place;
    title.textContent = fileName(name);
    title.title = name;
    bar.style.width = `${8 + 92 * level}%`;
    return row;
  });
  byId("ranking").replaceChildren(...rows);
  byId("ranking").style.setProperty("--digits", `${String(state.ready).length}ch`);
  byId("ranking-note").textContent = !rows.length
    ? "It appears with your first answer."
    : `${state.answered ? "Estimated from your answers" : "A first guess, before your answers"}; highest ${state.dimension} first.`;
  byId("library").textContent =
    `${state.ready} tracks` +
    (state.pending ? ` ready, ${state.pending} to come` : "") +
    (state.left_out ? `; ${state.left_out} left out, as the terminal explains` : "") +
    ".";
}
