// Dialogs. One stays open, with what was typed, until its action has succeeded or it is cancelled.

import { element, fill } from "./dom.js";

/** `submit` may throw, or return false, to keep the dialog open. Gives the dialog, which is removed when it closes. */
export function dialog(title, action, submit, ...content) {
  const made = element("dialog", { ariaLabel: title, onclose: () => made.remove() });
  const trouble = element("p.trouble", { role: "alert" });
  const primary = action && element("button.primary", {}, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!primary || made.ariaBusy === "true") return;
    [made.ariaBusy, trouble.textContent] = ["true", ""];
    try {
      if ((await submit()) !== false) made.close();
    } catch (error) {
      trouble.textContent = error.message;
    } finally {
      made.ariaBusy = "false";
    }
  };
  const cancel = element("button", { type: "button", onclick: () => made.close() }, action ? "Cancel" : "Close");
  fill(made, element("form", { onsubmit }, element("h2", {}, title), content, trouble, element("footer", {}, primary, cancel)));
  document.body.append(made);
  made.showModal();
  const field = made.querySelector("input, select") ?? primary;
  field?.focus();
  field?.select?.();
  return made;
}

/** Ask for a name, and offer the known ones. */
export function askForName(title, action, value, known, submit) {
  const field = element("input", { value, required: true, maxLength: 200, autocomplete: "off", ariaLabel: title });
  field.setAttribute("list", "names");
  return dialog(title, action, () => submit(field.value), field, element("datalist", { id: "names" }, known.map((name) => new Option(name))));
}

/** A list of the clusters, but for one. */
export function clusterChoice(cards, without, ariaLabel) {
  const others = cards.filter(({ cluster }) => cluster !== without).toSorted((a, b) => a.name.localeCompare(b.name));
  return element("select", { ariaLabel }, others.map(({ name, cluster }) => new Option(name, cluster)));
}
