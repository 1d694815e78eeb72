// Rows in pages, those of a cluster or of a search, of which several can be moved at once.

import { clusterChoice, dialog } from "./dialogs.js";
import { count, element, fill } from "./dom.js";
import { swatch } from "./marks.js";
import { post } from "./server.js";

export class RowList {
  #ticked = new Set();
  #page = 0;
  #asked = 0;

  /** `load` gives the page of a number. `own` is the cluster that all the rows are in, or null. */
  constructor(parent, load, own, page) {
    Object.assign(this, { parent, load, own, page, trouble: element("p.trouble", { role: "alert" }) });
  }

  async show(number = this.#page) {
    const asked = ++this.#asked;
    const found = await this.load(number).catch((error) => error);
    if (asked !== this.#asked || !found) return;
    if (found instanceof Error) return fill(this.parent, element("p.trouble", {}, found.message));
    const scrolled = found.page === this.#page ? this.parent.querySelector(".lines")?.scrollTop : 0;
    this.#page = found.page;
    const mover = this.#mover();
    fill(this.parent, this.#pager(found), found.count > 0 && [element("div.lines", {}, this.#table(found, mover.update)), mover.bar], this.trouble);
    this.parent.querySelector(".lines")?.scrollTo(0, scrolled ?? 0);
  }

  #pager({ count: total, page, size }) {
    const turn = (label, number) =>
      element("button", { type: "button", name: label, disabled: number < 0 || number * size >= total, onclick: () => this.show(number) }, label);
    const range = `${(page * size + 1).toLocaleString("en")} to ${Math.min(total, (page + 1) * size).toLocaleString("en")} of `;
    const title = element("b", { role: "status" }, total > size && range, count(total, "row"), this.own === null && " found");
    return element("div.pager", {}, title, total > size && [turn("Previous", page - 1), turn("Next", page + 1)]);
  }

  #table({ columns, lines }, onTick) {
    const names = new Map(this.page.cards().map(({ cluster, name }) => [cluster, name]));
    const boxes = lines.map(({ row, id }) => {
      const onchange = ({ target }) => onTick(this.#ticked[target.checked ? "add" : "delete"](row));
      return element("input", { type: "checkbox", name: `tick ${row}`, ariaLabel: `Row ${id}`, checked: this.#ticked.has(row), onchange });
    });
    const onchange = ({ target }) => boxes.filter((box) => box.checked !== target.checked).forEach((box) => box.click());
    const all = element("input", { type: "checkbox", name: "tick all", ariaLabel: "All rows of this page", onchange });
    const headings = [all, "row", this.own === null && "cluster", ...columns.map(({ name }) => name)].filter(Boolean);
    const line = ({ row, id, cluster, cells }, i) => [
      element("td", {}, boxes[i]),
      element("td", {}, element("button.plain", { type: "button", name: `open ${row}`, title: "Show this row", onclick: () => this.page.openRow(row) }, id)),
      this.own === null && element("td.cluster", {}, cluster !== null && [swatch(cluster), element("bdi", {}, names.get(cluster) ?? "outlier")]),
      cells.map((cell, j) => element(columns[j].is_text ? "td.text" : "td", { dir: "auto" }, cell || "–")),
    ];
    const heading = element("thead", {}, element("tr", {}, headings.map((each) => element("th", { scope: "col" }, each))));
    return element("table", {}, heading, element("tbody", {}, lines.map((each, i) => element("tr", {}, line(each, i)))));
  }

  /** The bar that moves the ticked rows, of whichever pages. */
  #mover() {
    const into = clusterChoice(this.page.cards(), this.own, "Their new cluster");
    into.value = this.into ?? into.value;
    into.selectedIndex = Math.max(0, into.selectedIndex);
    into.onchange = () => (this.into = into.value);
    const onclick = async () => {
      try {
        await this.page.edit({ action: "move", rows: [...this.#ticked], cluster: Number(into.value) });
        this.#ticked.clear();
        this.trouble.textContent = "";
        await this.show();
      } catch (error) {
        this.trouble.textContent = error.message;
      }
    };
    const button = element("button", { type: "button", name: "move", onclick });
    const update = () => {
      const size = this.#ticked.size;
      Object.assign(button, { disabled: !size || !into.length, textContent: size ? `Move ${count(size, "row")} to` : "Tick rows to move to" });
    };
    update();
    return { update, bar: element("div.mover", {}, button, into) };
  }
}

/** All rows of a cluster. */
export function openCluster({ cluster, name }, page) {
  const order = element("select", { ariaLabel: "Order" }, new Option("Typical first", "typical"), new Option("Doubtful first", "doubtful"));
  const parent = element("div.rows");
  const list = new RowList(parent, (number) => post("members", { cluster, page: number, order: order.value }), cluster, page);
  order.onchange = () => list.show(0);
  const remark = page.isSampled() && element("span.soft", {}, " These are its rows in the sample.");
  dialog(name, null, null, element("div", {}, order, remark), parent).classList.add("wide");
  list.show();
}
