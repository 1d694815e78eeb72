// One row, or two side by side.

import { element } from "./dom.js";

const WORD = /([\p{L}\p{N}]{4,})/u;

/** Text comes whole, with the words that both rows have underlined. Cells that differ much stand out. */
export function shownRows({ ids, columns }) {
  const cells = columns.filter((column) => !column.is_text);
  const texts = columns.filter((column) => column.is_text);
  const quotes = texts.map(({ name, cells }) =>
    cells.map((text, i) =>
      element("blockquote", { dir: "auto" }, element("small", {}, `${name} of row ${ids[i]}`), underlined(text, cells[1 - i])),
    ),
  );
  const lines = cells.map(({ name, cells, differs }) =>
    element(differs ? "tr.differs" : "tr", {}, element("th", { scope: "row" }, name), cells.map((cell) => element("td", {}, cell || "–"))),
  );
  const heading = element("tr", {}, element("th"), ids.map((id) => element("th", { scope: "col" }, `row ${id}`)));
  return [
    quotes,
    (cells.length > 0 || !texts.length) && element("table", {}, element("thead", {}, heading), element("tbody", {}, lines)),
    !columns.length && element("p.soft", {}, "These rows have only vectors. Add a column that you can read to the data."),
  ];
}

/** A row in a list: its text if it has any, or else its id. */
export const gist = ({ id, text }) => text || `row ${id}`;

function underlined(text, other = "") {
  const shared = new Set(other.toLowerCase().split(WORD).filter((_, i) => i % 2));
  return text.split(WORD).map((part, i) => (i % 2 && shared.has(part.toLowerCase()) ? element("mark", {}, part) : part));
}
