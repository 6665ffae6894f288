// Saving a message's file, and showing how far each save has come.

/** @import { Message } from "../types.js" */
import { download, messageKey } from "../api.js";
import { undirected } from "../format.js";
import { h, saveAs } from "../ui/dom.js";

/** It stays on the page whichever chat is open. */
export const saves = h("div.saves", { role: "status" });
/** The keys of the messages whose files are being saved. @type {Set<string>} */
const underWay = new Set();

/** @param {Message} message */
export const fileName = (message) => message.safe_file_name ?? "file";

/** Fetches a whole file. `bar` has no value until the first bytes come. @param {Message} message @param {HTMLProgressElement} bar */
export function fetchShowing(message, bar) {
  bar.max = message.file?.size || 1;
  bar.removeAttribute("value");
  return download(message, false, (bytes) => (bar.value = bytes));
}

/** @param {Message} message */
export async function saveAttachment(message) {
  const key = messageKey(message);
  if (underWay.has(key)) return;
  underWay.add(key);
  const name = undirected(fileName(message));
  const bar = h("progress", { "aria-label": `Saving ${name}` });
  const card = saves.appendChild(h("div.save", "Saving ", h("bdi", name), bar));
  try {
    saveAs(await fetchShowing(message, bar), fileName(message));
  } finally {
    underWay.delete(key);
    card.remove();
  }
}
