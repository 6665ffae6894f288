// Passing words: shown for a moment, or only spoken.

import { sentence } from "../format.js";
import { h } from "./dom.js";

const TOAST_MS = 5000;

const shown = h("div.toast", { popover: "manual", "aria-hidden": "true" });
const spoken = h("div.unseen", { role: "status" });
export const liveRegions = h("div", shown, spoken);
let timer = 0;

/** For screen readers only. @param {string} words */
export function announce(words) {
  spoken.replaceChildren(h("p", words));
}

/** @param {string} words */
export function toast(words) {
  shown.textContent = words;
  announce(words);
  // Shown anew, it lies above any dialog.
  shown.hidePopover();
  shown.showPopover();
  clearTimeout(timer);
  timer = setTimeout(() => shown.hidePopover(), TOAST_MS);
}

/** For these the device's own advice is about folders, which the app does not have. @type {Record<string, string>} */
const OWN_WORDS = {
  device_removed: "This device was removed from its account. To use it again, wipe it and then restore.",
  damaged_device: "This device’s data is damaged. The server has all that was sent, so wipe it and then restore.",
};

/** @param {{ message: string, code?: string, error?: string, retryAfter?: number | null }} failure A call's error, or one within a view. */
export function explain({ message, code, error, retryAfter }) {
  const ownWords = OWN_WORDS[code ?? error ?? ""];
  if (ownWords) return ownWords;
  const wait = retryAfter && new Intl.RelativeTimeFormat("en").format(Math.ceil(retryAfter / 60), "minute");
  return sentence(message) + (wait ? ` You can try again ${wait}.` : "");
}

/** Shows an error. Returns whether it was an expected one, which the console need not hear of. @param {Error | { message: string }} error */
export function complain(error) {
  if (error instanceof DOMException && error.name === "AbortError") return true;
  toast(explain(error));
  return "code" in error;
}
