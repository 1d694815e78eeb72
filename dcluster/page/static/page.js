// Keeps the page in step with the server, and ties its parts together.

import { showHistory, showQuestion } from "./asking.js";
import { Cards } from "./cards.js";
import { dialog } from "./dialogs.js";
import { byId, count, element, fill } from "./dom.js";
import { goToLevel, merge, moveRow, rename, split } from "./edits.js";
import { openCluster, RowList } from "./lists.js";
import { RowMap } from "./map.js";
import { GONE, notify, post, tryPost } from "./server.js";

const POLL_MS = 250, HURRIED_MS = 60, RETRY_MS = 2000;
const state = { mode: location.hash === "#rows" ? "rows" : "pairs", asking: null, review: null, picture: null, found: null, keys: new Map() };
const tabs = new BroadcastChannel(location.pathname); // a hidden tab polls too seldom to see the finish
const map = new RowMap(byId("map"), hover, openRow);
const page = {
  cards: () => state.picture?.cards ?? [],
  isSampled: () => Boolean(state.asking.n_sampled),
  edit: (body) => change("edit", body),
  preview: (labels) => map.show({ preview: labels, spotlight: null }),
  openRow,
};
const cards = new Cards({
  ...Object.fromEntries(Object.entries({ open: openCluster, rename, merge, split }).map(([name, begin]) => [name, (card) => begin(card, page)])),
  openRow,
  preview: page.preview,
  spotlight: (cluster) => map.show({ spotlight: cluster }),
  goToLevel: (number, level) => goToLevel(number, level, state.picture.version, page),
});
const isBusy = () => document.body.ariaBusy === "true";
let queue = Promise.resolve(), waiting = 0;

/** Requests that give a new question go one at a time. Meanwhile the old question cannot be answered. */
function change(name, body, { keepsReview = false } = {}) {
  document.body.ariaBusy = ++waiting > 0;
  const done = queue.then(async () => {
    const asking = await post(name, { mode: state.mode, version: state.asking?.version, ...body });
    if (state.isOver) return;
    Object.assign(state, { asking, review: keepsReview ? state.review : null });
    if (!keepsReview) notify(asking.done ?? "", false);
    showAsking();
  }).finally(() => (document.body.ariaBusy = --waiting > 0));
  queue = done.catch(() => {});
  return done;
}

const tryChange = (...request) => change(...request).catch((error) => notify(error.message));
const send = (...request) => isBusy() || tryChange(...request);
const isCurrent = () => state.picture?.version === state.asking?.version;

function showAsking() {
  const { asking, review, mode } = state;
  const question = review ?? asking.question;
  state.keys = showQuestion(question, { isReview: review !== null, canUndo: asking.can_undo }, {
    answer: (rows, value) => send("answer", { rows, value }),
    place: (rows, value) => change("answer", { rows, value }),
    undo: () => send("undo"),
    back: () => showReview(null),
  });
  for (const each of ["pairs", "rows"]) byId(`mode-${each}`).ariaPressed = each === mode;
  document.title = `${asking.dataset} · dcluster`;
  byId("dataset").textContent = asking.dataset;
  map.show({ asked: question?.rows ?? [] });
  showProgress();
}

function showProgress() {
  const { asking, picture } = state;
  if (!asking) return;
  const clusters = picture && `${count(picture.cards.length, "cluster")} · confidence ${picture.confidence}`;
  const sampled = asking.n_sampled && `a sample of ${count(asking.n_sampled, "row")}`;
  byId("status").textContent = [count(asking.n_rows, "row"), sampled, clusters, picture && !isCurrent() && "updating…"].filter(Boolean).join(" · ");
  const review = (rows) => tryPost("rows", { rows }).then((shown) => shown && showReview(shown));
  showHistory(asking, isCurrent() ? picture : { doubtful: [], broken: [] }, review);
}

function showReview(shown) {
  state.review = shown;
  showAsking();
}

function showPicture(picture) {
  const [isNew, hasLevels] = [picture.number !== state.picture?.number, Boolean(state.picture?.levels)];
  if (!state.picture) byId("alternatives").open = picture.is_unaided;
  state.picture = picture;
  byId("waiting").hidden = true;
  byId("alternatives").hidden = false;
  if (isNew) {
    map.show({ labels: picture.labels, names: picture.cards.map(({ cluster, name }) => [cluster, name]), preview: null, spotlight: null });
    map.place(picture.rows, picture.places);
    byId("objection").hidden = !picture.objection;
    byId("objection").firstElementChild.textContent = picture.objection;
    if (!picture.is_unaided && state.wasUnaided) byId("alternatives").open = false;
    state.wasUnaided = picture.is_unaided;
    state.found?.show();
    showAlternatives();
  }
  if (isNew || Boolean(picture.levels) !== hasLevels) cards.show(picture);
  if (picture.levels) byId("trend").textContent = picture.trend ?? "";
  showProgress();
}

async function showAlternatives() {
  const { number, version } = state.picture;
  if (!byId("alternatives").open || state.compared === number) return;
  state.compared = number;
  fill(byId("others"), element("p.soft", {}, "Comparing…"));
  const reply = await tryPost("alternatives");
  if (state.isOver || reply?.picture !== state.picture.number || number !== state.picture.number) return;
  const lines = reply.alternatives.map(({ rank, n_clusters, difference, labels }) => {
    const [on, off] = [labels, null].map((preview) => () => map.show({ preview }));
    const events = { onmouseenter: on, onfocus: on, onmouseleave: off, onblur: off, onclick: () => send("edit", { action: "take", rank, seen: version }) };
    return element("button.plain", { name: `rank ${rank}`, ...events }, element("b", {}, count(n_clusters, "cluster")), element("span", {}, difference));
  });
  fill(byId("others"), lines.length ? lines : element("p.soft", {}, "No good clustering really differs from this one."));
}

async function openRow(row) {
  const shown = state.picture && (await tryPost("rows", { rows: [row], brief: true }));
  if (shown) moveRow(shown, page);
}

async function hover(row, { offsetX, offsetY }) {
  const tip = byId("tip");
  if (row === state.hovered) return;
  state.hovered = row;
  const shown = row === null ? null : await post("rows", { rows: [row], brief: true }).catch(() => null);
  if (row !== state.hovered || state.isOver) return;
  tip.hidden = !shown;
  if (!shown) return;
  const name = state.picture.cards.find(({ cluster }) => cluster === shown.clusters[0])?.name ?? "outlier";
  const lines = shown.columns.map((each) => element("p", {}, !each.is_text && element("span.soft", {}, `${each.name} `), each.cells[0].slice(0, 300)));
  fill(tip, element("b", {}, `Row ${shown.ids[0]}: ${name}`), lines);
  const { clientWidth, clientHeight } = byId("frame");
  tip.style.left = `${Math.max(0, offsetX + 14 + tip.offsetWidth > clientWidth ? offsetX - 14 - tip.offsetWidth : offsetX + 14)}px`;
  tip.style.top = `${Math.max(0, Math.min(offsetY + 14, clientHeight - tip.offsetHeight))}px`;
}

function search() {
  const words = byId("search").value;
  const load = async (number) => {
    const found = await post("search", { words, page: number });
    if (state.isOver || words !== byId("search").value) return null;
    map.show({ found: new Set(found.drawn) });
    return found;
  };
  state.found = words.trim() ? new RowList(byId("found"), load, null, page) : null;
  byId("found").hidden = !state.found;
  if (state.found) state.found.show();
  else map.show({ found: null });
}

function endSearch() {
  byId("search").value = "";
  search();
  byId("map").focus();
}

function setMode(mode) {
  state.mode = mode;
  history.replaceState(null, "", mode === "rows" ? "#rows" : location.pathname);
  tryChange("question");
}

function finish() {
  const write = async () => {
    progress.textContent = "Writing…";
    const finished = await post("finish").finally(() => (progress.textContent = ""));
    tabs.postMessage(finished);
    showFinished(finished);
  };
  const progress = element("p.soft", { role: "status" });
  const text = "This writes the labels, the model and the report, and ends the visit in every tab. You can go on later.";
  dialog("Finish?", "Finish", write, element("p", {}, text), progress);
}

function showFinished({ n_clusters, files }) {
  const paths = Object.entries(files).map(([name, path]) => [element("dt", {}, name), element("dd", {}, element("code", {}, path))]);
  state.isOver = true;
  fill(document.body, element("section", { id: "done", role: "status" },
    element("h2", {}, `Your ${count(n_clusters, "cluster")} are written.`),
    element("dl", {}, paths),
    element("p.soft", {}, "You can close this tab. To go on later, run the same command again."),
  ));
}

/** Ask again and again whether anything has changed, also through another tab. */
async function follow() {
  for (let news = -1; !state.isOver; ) {
    const reply = await post("picture", { news }).catch(() => null);
    if (state.isOver) return;
    if (reply?.finished) return showFinished(reply.finished);
    if (!reply || byId("notice").textContent === GONE) notify(reply ? "" : GONE);
    if (reply?.picture) showPicture(reply.picture);
    if (reply?.version && reply.version !== state.asking?.version) await change("question", {}, { keepsReview: true }).catch(() => {});
    if (reply?.trouble && !document.querySelector("dialog")) notify(reply.trouble);
    news = reply?.news ?? news;
    await new Promise((resolve) => setTimeout(resolve, !reply ? RETRY_MS : isCurrent() ? POLL_MS : HURRIED_MS));
  }
}

// The second click of a double click, or a held key, would act on what the first one brought up.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button") && !event.target.closest("#tools, .pager")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);
document.onkeydown = (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  if (event.repeat && (event.key === "Enter" || (event.key === " " && !isTyping))) return event.preventDefault();
  if (state.isOver || event.repeat || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.key === "Escape" && (event.target === byId("search") || (state.found && !state.review))) return endSearch();
  const general = { m: () => setMode(state.mode === "rows" ? "pairs" : "rows"), "/": () => byId("search").focus() };
  const key = event.key.toLowerCase(), action = state.keys.get(key) ?? general[key];
  if (action && !isTyping) {
    event.preventDefault();
    if (!isBusy() || key in general || key === "escape") action();
  }
};
byId("replies").addEventListener("click", (event) => isBusy() && event.stopPropagation(), true);
tabs.onmessage = ({ data }) => showFinished(data);
byId("mode-pairs").onclick = () => setMode("pairs");
byId("mode-rows").onclick = () => setMode("rows");
byId("zoom-in").onclick = () => map.zoom(1.6);
byId("zoom-out").onclick = () => map.zoom(1 / 1.6);
byId("zoom-reset").onclick = () => map.zoom(0);
byId("search").oninput = search;
byId("alternatives").ontoggle = showAlternatives;
byId("afresh").onclick = () => send("edit", { action: "afresh" });
byId("notice").onclick = () => notify("");
byId("finish").onclick = finish;
tryChange("question").then(follow);
