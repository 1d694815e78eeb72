// Users' text enters the page only through `element`, which makes text nodes and never parses markup.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** `tag` may have classes, as in "button.plain". Children that are null, false or empty are left out. */
export function element(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = Object.assign(document.createElement(name), properties);
  made.classList.add(...classes);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

/** Replace a parent's children. The keyboard's focus returns to the button of the same name, if there is one. */
export function fill(parent, ...children) {
  const name = parent.contains(document.activeElement) && document.activeElement.name;
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (name) [...parent.querySelectorAll("button")].find((each) => each.name === name)?.focus({ preventScroll: true });
}

/** Ask for the value of `field` in a dialog. Gives null if it is cancelled. */
export function prompt(title, action, field, ...content) {
  const dialog = byId("dialog");
  return new Promise((resolve) => {
    const close = (value) => (event) => {
      event.preventDefault();
      dialog.close();
      resolve(value());
    };
    dialog.oncancel = close(() => null);
    field.setAttribute("aria-labelledby", "dialog-title");
    const buttons = [element("button.primary", {}, action), element("button", { type: "button", onclick: dialog.oncancel }, "Cancel")];
    const heading = element("h2", { id: "dialog-title" }, title);
    fill(dialog, element("form", { onsubmit: close(() => field.value) }, heading, content, field, element("footer", {}, buttons)));
    dialog.showModal();
    field.focus();
    field.select?.();
  });
}

/** Ask for a name, and offer the known ones. */
export function promptForName(title, action, value, known = []) {
  const field = element("input", { value, required: true, maxLength: 200, autocomplete: "off" });
  field.setAttribute("list", "names");
  return prompt(title, action, field, element("datalist", { id: "names" }, known.map((name) => new Option(name))));
}
