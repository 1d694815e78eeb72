// The question, the keys that answer it, and the earlier answers.

import { askForName } from "./dialogs.js";
import { byId, count, element, fill, refill } from "./dom.js";
import { gist, shownRows } from "./rows.js";

const LETTERS = "asdf", SHORT = 11, LONG = 24;
const said = (value) => ({ true: "Same", false: "Different", null: "Unsure" })[typeof value === "string" ? "" : value] ?? value;

/** Show a question, and give what each key does. `actions` has answer, place, undo and back. */
export function showQuestion(question, { isReview, canUndo }, actions) {
  const isPair = question?.rows.length === 2;
  const answer = (value) => () => actions.answer(question.rows, value);
  const named = () => askForName("The name of its group", "Place", "", question.groups, (name) => actions.place(question.rows, name));
  const replies = [];
  if (isPair) {
    replies.push(["y", "Same", answer(true), ".main"], ["n", "Different", answer(false), ".main"]);
  } else if (question) {
    const keyed = [...question.numbered.map(([number, name]) => [`${number}`, name]), ...question.likely.map((name, i) => [LETTERS[i], name])];
    const longest = Math.max(...keyed.map(([, name]) => name.length));
    replies.push(...keyed.map(([key, name]) => [key, name, answer(name), `.group${longest > LONG ? ".long" : longest > SHORT ? ".wide" : ""}`]));
    replies.push(["n", question.groups.length > keyed.length ? "Other or new group" : "New group", named, ".main"]);
  }
  if (question) replies.push(["u", "Unsure", answer(null), ""]);
  replies.push(isReview ? ["escape", "Back", actions.back, ""] : ["z", "Undo", canUndo && actions.undo, ""]);

  byId("prompt").textContent = !question ? "Nothing is left to ask." : isPair ? "Do these two belong together?" : "Which group is this row in?";
  byId("remark").textContent = remark(question, isReview);
  fill(byId("question"), question && shownRows(question));
  byId("question").scrollTop = 0;
  const buttons = replies.map(([key, label, onclick, look]) => [
    key === "n" && !isPair && element("hr"),
    element(
      `button${look}`,
      { name: key, onclick: onclick || null, disabled: !onclick, title: label, ariaKeyShortcuts: key },
      element("kbd", {}, key === "escape" ? "Esc" : key.toUpperCase()),
      element("span", {}, label),
    ),
  ]);
  fill(byId("replies"), buttons);
  return new Map(replies.map(([key, , action]) => [key, action]));
}

/** The edits, and the answers with the doubtful ones first. Choosing an answer puts its question again. */
export function showHistory({ history, n_answers, edits }, { doubtful, broken }, review) {
  const key = ({ rows }) => rows.map(({ row }) => row).join();
  const [isDoubtful, isBroken] = [new Set(doubtful.map(key)), new Set(broken.map(String))];
  const listed = new Set(history.map(key));
  const line = (entry) => element(
    `button.plain${isDoubtful.has(key(entry)) ? ".doubtful" : ""}`,
    { name: key(entry), title: "Look again", onclick: () => review(entry.rows.map(({ row }) => row)) },
    element("b", {}, said(entry.value)),
    entry.rows.map((row, i) => [i > 0 && "·", element("span.line", {}, gist(row))]),
    element("em", {}, isDoubtful.has(key(entry)) && "doubtful ", isBroken.has(key(entry)) && element("span.broken", { title: "The clusters do not follow this answer" }, "not followed")),
  );
  const items = (entries) => entries.map((entry) => element("li", {}, line(entry)));
  const others = doubtful.filter((entry) => !listed.has(key(entry)));
  const some = history.length < n_answers ? `; the last ${history.length}:` : "";
  byId("count").textContent = n_answers ? `${count(n_answers, "answer")}, all saved${some}` : "No answers yet";
  refill(byId("history"), items(history.toSorted((a, b) => isDoubtful.has(key(b)) - isDoubtful.has(key(a)))));
  refill(byId("doubts"), others.length > 0 && [element("h3", {}, "Doubtful, from earlier or from a file"), element("ol", {}, items(others))]);
  fill(byId("edits"), edits.length > 0 && [element("h3", {}, count(edits.length, "edit")), element("ol", {}, edits.map((text) => element("li", {}, text)))]);
}

function remark(question, isReview) {
  if (!question || (question.earlier === null && !isReview)) return "";
  const earlier = `You answered “${said(question.earlier)}”`;
  return isReview ? `${earlier}. A new answer replaces that.` : `${earlier}, but it looks unlike the other rows there.`;
}
