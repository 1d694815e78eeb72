// Talks to the server, and ties the parts of the page together.

import { showHistory, showQuestion } from "./asking.js";
import { offerMove, showCards } from "./cards.js";
import { byId, count, element, fill } from "./dom.js";
import { RowMap } from "./map.js";
import { gist } from "./rows.js";

const GONE = "The server does not answer. Your earlier answers are saved. Run dcluster ask again, and open the new address.";
const state = { mode: location.hash === "#rows" ? "rows" : "pairs", asking: null, review: null, picture: null, keys: new Map() };
const map = new RowMap(byId("map"), hover, openRow);

async function post(name, body = {}) {
  const response = await fetch(name, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  if (!response || response.status === 403) throw new Error(GONE);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function notify(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

/** One request at a time, so that a key that is pressed twice cannot answer a question that was never seen. */
async function send(name, body) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  try {
    const asking = await post(name, { mode: state.mode, version: state.asking?.version, ...body });
    if (state.picture && asking.version !== state.asking?.version) state.picture.is_current = false;
    Object.assign(state, { asking, review: null });
    notify("");
    showAsking();
  } catch (error) {
    notify(error.message);
  } finally {
    document.body.ariaBusy = "false";
  }
}

/** Edits are of the picture that was on the page when they were begun. */
const editor = ({ number }) => (body) => send("edit", { picture: number, ...body });

function showAsking() {
  const { asking, review, mode, picture } = state;
  const question = review ?? asking.question;
  state.keys = showQuestion(question, { isReview: review !== null, canUndo: asking.n_answers > 0 }, {
    answer: (rows, value) => send("answer", { rows, value }),
    undo: () => send("undo"),
    back: () => showReview(null),
  });
  for (const each of ["pairs", "rows"]) byId(`mode-${each}`).ariaPressed = each === mode;
  document.title = `${asking.dataset} · dcluster`;
  byId("dataset").textContent = asking.dataset;
  map.show({ asked: question?.rows ?? [] });
  showProgress(picture);
}

function showProgress(picture) {
  if (!state.asking) return;
  const clusters = picture && `${count(picture.cards.length, "cluster")} · confidence ${picture.confidence}`;
  const sampled = state.asking.n_sampled && `a sample of ${count(state.asking.n_sampled, "row")}`;
  const parts = [count(state.asking.n_rows, "row"), sampled, clusters, picture && !picture.is_current && "updating…"];
  byId("status").textContent = parts.filter(Boolean).join(" · ");
  const review = (rows) => post("rows", { rows }).then(showReview, (error) => notify(error.message));
  showHistory(state.asking, picture?.is_current ? picture.doubtful : [], review);
}

function showReview(shown) {
  state.review = shown;
  showAsking();
}

function showPicture(picture) {
  const isNew = picture.number !== state.picture?.number;
  state.picture = picture;
  byId("waiting").hidden = true;
  if (isNew) {
    map.show({ labels: picture.labels, names: picture.cards.map(({ cluster, name }) => [cluster, name]), preview: null, spotlight: null });
    map.place(picture.rows, picture.places);
    showCards(picture.cards, { edit: editor(picture), isNumbered: picture.is_unaided, openRow, spotlight: (cluster) => map.show({ spotlight: cluster }) });
  }
  if (picture.trend || picture.alternatives.length) byId("trend").textContent = picture.trend ?? "";
  showAlternatives(picture);
  showProgress(picture);
}

function showAlternatives(picture) {
  const others = picture.is_current ? picture.alternatives : [];
  const lines = others.map(({ rank, n_clusters, difference, labels }) => {
    const [on, off] = [labels, null].map((preview) => () => map.show({ preview }));
    const onclick = () => editor(picture)({ action: "take", rank });
    const events = { onmouseenter: on, onfocus: on, onmouseleave: off, onblur: off, onclick };
    return element("button.plain", { name: `rank ${rank}`, title: difference, ...events }, element("b", {}, count(n_clusters, "cluster")), element("span.line", {}, difference));
  });
  byId("alternatives").hidden = !others.length;
  fill(byId("alternatives"), element("h3", {}, "Or start from another clustering"), lines);
}

async function openRow(row) {
  const { picture } = state;
  await post("rows", { rows: [row], brief: true }).then((shown) => offerMove(shown, picture.cards, editor(picture)), (error) => notify(error.message));
}

async function hover(row, { offsetX, offsetY }) {
  const tip = byId("tip");
  if (row === state.hovered) return;
  state.hovered = row;
  const shown = row === null ? null : await post("rows", { rows: [row], brief: true }).catch(() => null);
  if (row !== state.hovered) return;
  tip.hidden = !shown;
  if (!shown) return;
  const name = state.picture.cards.find(({ cluster }) => cluster === shown.clusters[0])?.name ?? "outlier";
  const lines = shown.columns.map((each) => element("p", {}, !each.is_text && element("span.soft", {}, `${each.name} `), each.cells[0].slice(0, 300)));
  fill(tip, element("b", {}, `Row ${shown.ids[0]}: ${name}`), lines);
  const { clientWidth, clientHeight } = byId("frame");
  tip.style.left = `${Math.max(0, offsetX + 14 + tip.offsetWidth > clientWidth ? offsetX - 14 - tip.offsetWidth : offsetX + 14)}px`;
  tip.style.top = `${Math.max(0, Math.min(offsetY + 14, clientHeight - tip.offsetHeight))}px`;
}

async function search() {
  const words = byId("search").value;
  const found = words.trim() ? await post("search", { words }).catch((error) => notify(error.message)) : null;
  if (words !== byId("search").value) return;
  map.show({ found: found ? new Set(found.drawn) : null });
  byId("found").hidden = !found;
  const line = (row) => element("button.plain", { disabled: !state.picture, onclick: () => openRow(row.row) }, element("span.line", {}, gist(row)));
  if (found) fill(byId("found"), element("h3", {}, `${count(found.count, "row")} found`), found.listed.map(line));
}

function setMode(mode) {
  state.mode = mode;
  history.replaceState(null, "", mode === "rows" ? "#rows" : location.pathname);
  return send("question");
}

async function finish() {
  Object.assign(byId("finish"), { disabled: true, textContent: "Writing…" });
  try {
    const { n_clusters, files } = await post("finish");
    const paths = Object.entries(files).map(([name, path]) => [element("dt", {}, name), element("dd", {}, element("code", {}, path))]);
    state.isOver = true;
    fill(document.body, element("section", { id: "done", role: "status" },
      element("h2", {}, `Your ${count(n_clusters, "cluster")} are written.`),
      element("dl", {}, paths),
      element("p.soft", {}, "You can close this tab. To add answers later, run the same command again."),
    ));
  } catch (error) {
    notify(error.message);
    Object.assign(byId("finish"), { disabled: false, textContent: "Finish" });
  }
}

/** The server replies when anything has changed, also through another tab. */
async function follow() {
  for (let news = -1; !state.isOver; ) {
    const reply = await post("picture", { news }).catch(() => null);
    if (state.isOver) return;
    if (!reply) {
      if (!byId("finish").disabled) notify(GONE);
      await new Promise((resolve) => setTimeout(resolve, 2000));
      continue;
    }
    news = reply.news;
    if (byId("notice").textContent === GONE) notify("");
    if (reply.picture) showPicture(reply.picture);
    if (reply.version !== state.asking?.version) await send("question");
    if (reply.trouble) notify(reply.trouble);
  }
}

document.onkeydown = (event) => {
  if (state.isOver || event.repeat || event.ctrlKey || event.metaKey || event.altKey || byId("dialog").open) return;
  if (event.target === byId("search")) return void (event.key === "Escape" && byId("map").focus());
  const general = { m: () => setMode(state.mode === "rows" ? "pairs" : "rows"), "/": () => byId("search").focus() };
  const action = state.keys.get(event.key.toLowerCase()) ?? general[event.key.toLowerCase()];
  if (action) {
    event.preventDefault();
    action();
  }
};
byId("mode-pairs").onclick = () => setMode("pairs");
byId("mode-rows").onclick = () => setMode("rows");
byId("zoom-in").onclick = () => map.zoom(1.6);
byId("zoom-out").onclick = () => map.zoom(1 / 1.6);
byId("zoom-reset").onclick = () => map.zoom(0);
byId("search").oninput = search;
byId("notice").onclick = () => notify("");
byId("finish").onclick = finish;
send("question").then(follow);
