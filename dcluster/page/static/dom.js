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

/** Replace a parent's children. The keyboard's focus returns to the control of the same name, if there is one. */
export function fill(parent, ...children) {
  const name = parent.contains(document.activeElement) && document.activeElement.name;
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (name) [...parent.querySelectorAll("button, input")].find((each) => each.name === name)?.focus({ preventScroll: true });
}

/** As `fill`, but children that would look the same stay, so that a click under way is not lost. */
export function refill(parent, ...children) {
  const made = children.flat(Infinity).filter(Boolean);
  if (made.length !== parent.children.length || made.some((child, i) => !child.isEqualNode(parent.children[i]))) fill(parent, made);
}
