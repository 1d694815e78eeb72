// The question, the keys that answer it, and the earlier answers.

import { byId, count, element, fill, promptForName } from "./dom.js";
import { gist, shownRows } from "./rows.js";

const NUMBERED = 9, SHORT = 11;
const said = (value) => ({ true: "Same", false: "Different", null: "Unsure" })[typeof value === "string" ? "" : value] ?? value;

/** Show a question, and give what each key does. `actions` has answer, undo and back. */
export function showQuestion(question, { isReview, canUndo }, actions) {
  const isPair = question?.rows.length === 2;
  const answer = (value) => () => actions.answer(question.rows, value);
  const named = async () => {
    const name = await promptForName("The name of its group", "Place", "", question.groups);
    if (name) await answer(name)();
  };
  const replies = [];
  if (isPair) {
    replies.push(["y", "Same", answer(true), ".main"], ["n", "Different", answer(false), ".main"]);
  } else if (question) {
    const look = question.groups.some((name) => name.length > SHORT) ? ".group.wide" : ".group";
    replies.push(...question.groups.slice(0, NUMBERED).map((name, i) => [`${i + 1}`, name, answer(name), look]));
    replies.push(["n", question.groups.length > NUMBERED ? "Other or new group" : "New group", named, ".main"]);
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
      element("span.line", {}, label),
    ),
  ]);
  fill(byId("replies"), buttons);
  return new Map(replies.map(([key, , action]) => [key, action]));
}

/** The doubtful answers come first. Choosing one puts its question again. */
export function showHistory({ history, n_answers }, doubtful, review) {
  const key = ({ rows }) => rows.map(({ row }) => row).join();
  const listed = new Set();
  const isNew = (entry) => entry.size > 1 || (!listed.has(key(entry)) && listed.add(key(entry)));
  const line = (entry) => {
    if (entry.size > 1) return element("div.soft", {}, element("b", {}, "Edit"), `placed ${count(entry.size, "row")}`);
    const isDoubtful = doubtful.includes(entry);
    return element(
      `button.plain${isDoubtful ? ".doubtful" : ""}`,
      { name: key(entry), title: "Look again", onclick: () => review(entry.rows.map(({ row }) => row)) },
      element("b.line", {}, said(entry.value)),
      entry.rows.map((row, i) => [i > 0 && "·", element("span.line", {}, gist(row))]),
      isDoubtful && element("em", {}, "doubtful"),
    );
  };
  byId("count").textContent = n_answers ? `${count(n_answers, "answer")}, all saved` : "No answers yet";
  fill(byId("history"), [...doubtful, ...history].filter(isNew).map((entry) => element("li", {}, line(entry))));
}

function remark(question, isReview) {
  if (!question || (question.earlier === null && !isReview)) return "";
  const earlier = `You answered “${said(question.earlier)}”`;
  return isReview ? `${earlier}. A new answer replaces that.` : `${earlier}, but it looks unlike the other rows there.`;
}
