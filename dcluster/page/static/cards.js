// A card for each cluster, and the edits that start from one.

import { byId, count, element, fill, percent, prompt, promptForName } from "./dom.js";
import { swatch } from "./marks.js";
import { gist, shownRows } from "./rows.js";

/** `actions` has edit, openRow and spotlight, and `isNumbered` for when the alternatives refer to numbers. */
export function showCards(cards, actions) {
  fill(byId("cards"), cards.map((card) => cardElement(card, cards, actions)));
}

/** Show a row, and offer to move it. */
export async function offerMove(shown, cards, edit) {
  const own = cards.find(({ cluster }) => cluster === shown.clusters[0]);
  const content = [element("div.shown", {}, shownRows(shown)), element("p", {}, `It is ${own ? `in “${own.name}”` : "an outlier"}. Move it to:`)];
  const into = await prompt(`Row ${shown.ids[0]}`, "Move", choiceOf(cards, own), content);
  if (into !== null) await edit({ action: "move", rows: shown.rows, into: Number(into) });
}

function cardElement(card, cards, { edit, openRow, spotlight, isNumbered }) {
  const { cluster, name, rule } = card;
  const rename = async () => {
    const given = await promptForName("The name of this cluster", "Rename", name);
    if (given) await edit({ action: "rename", cluster, name: given });
  };
  const merge = async () => {
    const into = await prompt(`Merge “${name}” into`, "Merge", choiceOf(cards, card));
    if (into !== null) await edit({ action: "merge", cluster, into: Number(into) });
  };
  const button = (label, onclick, disabled = false) =>
    element("button.plain", { name: `${label} ${cluster}`, ariaLabel: `${label} ${name}`, onclick, disabled }, label);
  const typical = card.typical.map((row) =>
    element("button.plain.line", { name: `row ${row.row}`, title: "Show or move this row", onclick: () => openRow(row.row) }, gist(row)),
  );
  const marks = card.marks.map(([label, value, overall]) => [
    element("dt.line", { title: label }, label),
    element("dd", {}, element("b", {}, value), element("span.soft", {}, ` (all ${overall})`)),
  ]);
  const made = element(
    "article.card",
    { onmouseenter: () => spotlight(cluster), onmouseleave: () => spotlight(null) },
    element("h2", {}, swatch(cluster), element("bdi", {}, name)),
    element("p.size", {}, element("span", {}, isNumbered && `Cluster ${cluster} · `, count(card.n_rows, "row")), element("meter", { value: card.share }), percent(card.share)),
    card.key_words.length > 0 && element("p.soft", {}, card.key_words.join(", ")),
    marks.length > 0 && element("dl", {}, marks),
    rule && element("p", {}, rule.text, element("span.soft", {}, ` (catches ${percent(rule.recall)}, ${percent(rule.precision)} right)`)),
    card.typical[0].text ? element("div.texts", {}, typical.slice(0, 2)) : element("div.soft", {}, "Typical:", typical),
    element("footer", {}, button("Rename", rename), button("Merge", merge, cards.length < 3), button("Split", () => edit({ action: "split", cluster }))),
  );
  made.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && spotlight(cluster));
  made.addEventListener("focusout", () => spotlight(null));
  return made;
}

function choiceOf(cards, without) {
  return element("select", {}, cards.filter((card) => card !== without).map(({ name, cluster }) => new Option(name, cluster)));
}
