// Requests to the server, and the notice that tells how they went.

import { byId } from "./dom.js";

export const GONE = "The server does not answer. Your answers and edits are saved. Run dcluster ask again, and open the new address.";
const TOLD_MS = 6000;
let fading = 0;

export async function post(name, body = {}) {
  const response = await fetch(name, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  if (!response || response.status === 403) throw new Error(GONE);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Trouble stays until it is clicked or the next request succeeds. Good news fades. */
export function notify(text, isTrouble = true) {
  const notice = byId("notice");
  if (!notice) return;
  clearTimeout(fading);
  Object.assign(notice, { textContent: text, hidden: !text, className: isTrouble ? "" : "done" });
  if (!isTrouble) fading = setTimeout(() => notify(""), TOLD_MS);
}

/** The reply, or null after a notice of what went wrong. */
export const tryPost = (name, body) => post(name, body).catch((error) => notify(error.message) ?? null);
