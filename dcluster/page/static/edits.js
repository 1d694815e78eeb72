// The dialogs of the edits. `page` has cards(), edit(request), and preview(labels) for the map.

import { marksOf } from "./cards.js";
import { askForName, clusterChoice, dialog } from "./dialogs.js";
import { count, element, fill } from "./dom.js";
import { swatch } from "./marks.js";
import { shownRows } from "./rows.js";
import { post } from "./server.js";

const folded = (text) => text.normalize("NFKC").toLowerCase().trim().split(/\s+/).join(" ");

export function rename({ cluster, name }, page) {
  const asking = askForName("The name of this cluster", "Rename", name, [], (given) => {
    const twin = page.cards().find((card) => card.cluster !== cluster && folded(card.name) === folded(given));
    if (!twin) return page.edit({ action: "rename", cluster, name: given });
    const unite = () => page.edit({ action: "merge", cluster, into: twin.cluster }).then(() => asking.close());
    dialog(`Merge “${name}” into “${twin.name}”?`, "Merge", unite, element("p", {}, "Another cluster has that name. To keep them apart, cancel and choose another."));
    return false;
  });
}

export function merge({ cluster, name }, page) {
  const into = clusterChoice(page.cards(), cluster, "The other cluster");
  dialog(`Merge “${name}” into`, "Merge", () => page.edit({ action: "merge", cluster, into: Number(into.value) }), into);
}

/** The parts are shown, also on the map, before they are accepted. */
export function split({ cluster, name }, page) {
  const wanted = element("select", {}, new Option("as many as fit best", ""), [2, 3, 4, 5, 6, 8, 10, 15, 20].map((number) => new Option(number)));
  const parts = element("div.parts", { role: "status" });
  let shown = null;
  const look = async () => {
    const asked = { cluster, n_clusters: Number(wanted.value) || null };
    [shown, primary.disabled] = [null, true];
    fill(parts, element("p.soft", {}, "Choosing a clustering of its rows…"));
    const reply = await post("parts", asked).catch((error) => error);
    if (!made.open || asked.n_clusters !== (Number(wanted.value) || null)) return;
    if (reply instanceof Error) return fill(parts, element("p.trouble", {}, reply.message));
    [shown, primary.disabled] = [{ ...asked, seen: reply.seen }, false];
    fill(parts, reply.cards.some(({ marks }) => marks.length) && element("p.soft", {}, "“All” is the whole cluster."), reply.cards.map(partElement));
    page.preview(reply.labels);
  };
  const accept = () => shown !== null && page.edit({ action: "split", ...shown }).catch((error) => look().then(() => Promise.reject(error)));
  const made = dialog(`Split “${name}”`, "Split", accept, element("label", {}, "Parts: ", wanted), parts);
  const primary = made.querySelector(".primary");
  made.classList.add("aside");
  made.addEventListener("close", () => page.preview(null));
  wanted.onchange = look;
  look();
}

/** Show a row, and offer to move it. */
export function moveRow(shown, page) {
  const own = page.cards().find(({ cluster }) => cluster === shown.clusters[0]);
  const into = clusterChoice(page.cards(), own?.cluster, "Its new cluster");
  const where = element("p", {}, `It is ${own ? `in “${own.name}”` : "an outlier"}. Move it to:`);
  const move = () => page.edit({ action: "move", rows: shown.rows, cluster: Number(into.value) });
  dialog(`Row ${shown.ids[0]}`, "Move", move, element("div.shown", {}, shownRows(shown)), where, into);
}

/** Show a level's clusters, and offer to go there. */
export function goToLevel(level, { names, labels }, seen, page) {
  const lines = names.map(([cluster, name]) => element("li", {}, swatch(cluster), element("bdi", {}, name)));
  const made = dialog(`Go to the level of ${count(names.length, "cluster")}?`, "Go", () => page.edit({ action: "level", level, seen }), element("ul.parts", {}, lines));
  made.classList.add("aside");
  made.addEventListener("close", () => page.preview(null));
  page.preview(labels);
}

function partElement(card) {
  const title = element("h3", {}, swatch(card.cluster), element("bdi", {}, card.name), element("span.soft", {}, count(card.n_rows, "row")));
  return element("section", {}, title, marksOf(card), card.typical[0].text && element("p.line", {}, element("i", {}, card.typical[0].text)));
}
