// A card for each cluster. Many can be filtered, and folded by a coarser level.

import { byId, count, element, fill, percent, refill } from "./dom.js";
import { swatch } from "./marks.js";
import { gist } from "./rows.js";

const MANY = 8, FOLDED_ABOVE = 20;

export const marksOf = ({ key_words, marks }) => [
  key_words.length > 0 && element("p.soft", {}, key_words.join(", ")),
  marks.length > 0 && element("dl", {}, marks.map(([label, value, overall]) => [
    element("dt.line", { title: label }, label),
    element("dd", {}, element("b", {}, value), element("span.soft", {}, ` (all ${overall})`)),
  ])),
];

export class Cards {
  #cards = [];
  #levels = [];
  #opened = new Set();
  #fold = null; // how many levels up the cards are folded, once the person has said so

  /** `actions` has open, rename, merge and split, which get a card; and openRow, spotlight, preview and goToLevel. */
  constructor(actions) {
    this.actions = actions;
    byId("filter").oninput = () => this.#draw();
    byId("fold").onchange = ({ target }) => {
      this.#fold = Number(target.value);
      this.#opened.clear();
      this.#draw();
    };
  }

  /** The levels come a moment after the cards. Until then the last ones fold them. */
  show({ cards, levels }) {
    [this.#cards, this.#levels] = [cards, levels ?? this.#levels];
    const buttons = this.#levels.map((level, i) => {
      const [on, off] = [level.labels, null].map((labels) => () => !document.querySelector("dialog") && this.actions.preview(labels));
      const onclick = () => level.is_own || this.actions.goToLevel(i, level);
      const state = { ariaPressed: level.is_own, disabled: !levels || level.names.length < 2, ariaLabel: `Level of ${count(level.names.length, "cluster")}` };
      return element("button", { name: `level ${i}`, onclick, onmouseenter: level.is_own ? null : on, onmouseleave: off, ...state }, `${level.names.length}`);
    });
    fill(byId("levels"), buttons.length > 0 && [element("span.soft", {}, "Coarser"), buttons, element("span.soft", {}, "Finer")]);
    const above = this.#above().map(({ names }, i) => new Option(`In ${count(names.length, "theme")}`, i + 1));
    fill(byId("fold"), new Option("Unfolded", 0), above);
    byId("fold").hidden = !above.length;
    byId("sifting").hidden = cards.length <= MANY;
    this.#draw();
  }

  #above() {
    return this.#levels.filter(({ parents, names }) => parents && names.length > 1).reverse();
  }

  #draw() {
    const isMany = this.#cards.length > MANY;
    const words = isMany ? byId("filter").value.trim().toLowerCase() : "";
    const usual = this.#cards.length > FOLDED_ABOVE ? this.#above().findIndex(({ names }) => names.length <= FOLDED_ABOVE) + 1 : 0;
    const fold = isMany ? Math.min(this.#fold ?? usual, this.#above().length) : 0;
    const level = this.#above()[fold - 1];
    const [parents, themes] = [new Map(level?.parents), new Map(level?.names)];
    const has = (card) => [card.name, themes.get(parents.get(card.cluster)), ...card.key_words, ...card.marks.map(([label]) => label)].join("\n").toLowerCase().includes(words);
    const cards = this.#cards.filter(has);
    const made = (some) => some.map((card) => this.#card(card));
    const theme = ([number, name]) => {
      const own = cards.filter(({ cluster }) => parents.get(cluster) === number);
      const size = own.reduce((sum, card) => sum + card.n_rows, 0);
      const summary = element("summary", { onclick: () => this.#opened.delete(number) || this.#opened.add(number) },
        element("b", {}, element("bdi", {}, name)), element("span.soft", {}, ` ${count(own.length, "cluster")}, ${count(size, "row")}`));
      return [size, size > 0 && element("details", { open: Boolean(words) || this.#opened.has(number) }, summary, made(own))];
    };
    byId("fold").value = fold;
    const folded = [...themes].map(theme).sort(([a], [b]) => b - a).map(([, details]) => details);
    refill(byId("cards"), folded, made(cards.filter(({ cluster }) => !parents.has(cluster))), !cards.length && element("p.soft", {}, "No cluster has these words."));
  }

  #card(card) {
    const [{ cluster, name, rule }, { openRow, spotlight, ...actions }] = [card, this.actions];
    const button = (label, action, disabled = false) =>
      element("button.plain", { name: `${label} ${cluster}`, ariaLabel: `${label} ${name}`, onclick: () => action(card), disabled }, label);
    const typical = card.typical.map((row) =>
      element("button.plain.line", { name: `row ${row.row}`, title: "Show or move this row", onclick: () => openRow(row.row) }, gist(row)),
    );
    const made = element(
      "article.card",
      { onmouseenter: () => spotlight(cluster), onmouseleave: () => spotlight(null) },
      element("h2", {}, swatch(cluster), element("bdi", {}, name)),
      element("p.size", {}, element("span", {}, `Cluster ${cluster} · `, count(card.n_rows, "row")), element("meter", { value: card.share }), percent(card.share)),
      marksOf(card),
      rule && element("p", {}, rule.text, element("span.soft", {}, ` (catches ${percent(rule.recall)}, ${percent(rule.precision)} right)`)),
      card.typical[0].text ? element("div.texts", {}, typical.slice(0, 2)) : element("div.soft", {}, "Typical:", typical),
      element("footer", {}, button("Rows", actions.open), button("Rename", actions.rename), button("Merge", actions.merge, this.#cards.length < 3), button("Split", actions.split)),
    );
    made.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && spotlight(cluster));
    made.addEventListener("focusout", () => spotlight(null));
    return made;
  }
}
