// Saving a message's file or an export, and showing how far each save has come.

/** @import { BrowserDevice, Message, Pieces } from "../types.js" */
import { browserDevice, download, messageKey } from "../api.js";
import { saveStream } from "../browser/saving.js";
import { count, undirected } from "../format.js";
import { counted, readWhole } from "../streams.js";
import { ask, openDialog } from "../ui/dialog.js";
import { button, h, saveAs } from "../ui/dom.js";
import { note } from "../ui/form.js";

/** A file up to this size is saved from memory, which works in every browser and leaves no broken download. */
const LARGEST_IN_MEMORY = 32 << 20;

/** It stays on the page whichever chat is open. */
export const saves = h("div.saves", { role: "status" });
/** The keys of the messages whose files are being saved. @type {Set<string>} */
const underWay = new Set();

/** @param {Message} message */
export const fileName = (message) => message.safe_file_name ?? "file";

/** `bar` has no value until the first bytes come. @param {Message} message @param {HTMLProgressElement} bar */
export async function fetchShowing(message, bar) {
  bar.max = message.file?.size || 1;
  bar.removeAttribute("value");
  return counted(await download(message, false), (bytes) => (bar.value = bytes));
}

/** @param {Message} message */
export async function saveAttachment(message) {
  const key = messageKey(message);
  if (underWay.has(key)) return;
  underWay.add(key);
  try {
    await save(fileName(message), message.file?.size ?? 0, (bar) => fetchShowing(message, bar));
  } finally {
    underWay.delete(key);
  }
}

/** @param {BrowserDevice} device */
export async function exportHistory(device) {
  const words = [
    h("p", "This saves a zip with every chat as text, and all its files."),
    note("warning", "None of it is encrypted. Whoever gets it can read everything."),
  ];
  if (!(await ask("Export your history?", words, { submit: "Export" }))) return;
  /** @type {import("../browser/messages.js").Exported | undefined} */
  let exported;
  await save("heirloom-export.zip", Infinity, () => device.export((summary) => (exported = summary)));
  if (!exported) return;
  const { chats, messages, files, files_lacking: lacking, complete } = exported;
  openDialog("Exported", ({ close }) => [
    h("p", `The zip has ${count(chats, "chat")}, with ${count(messages, "message")} and ${count(files, "file")}.`),
    lacking > 0 && note("warning", `It lacks ${count(lacking, "file")}, which could not be fetched.`),
    !complete && note("warning", "It lacks older messages, which have not reached this device yet."),
    h("div.buttons", button("Done", close, "primary")),
  ]);
}

/** @param {string} name @param {number} size @param {(bar: HTMLProgressElement) => Promise<Pieces>} fetch */
function save(name, size, fetch) {
  return withProgress("Saving", name, async (bar) => {
    const pieces = await fetch(bar);
    const serviceWorker = size > LARGEST_IN_MEMORY && (await browserDevice?.registration)?.active;
    if (serviceWorker) await saveStream(serviceWorker, name, pieces);
    else saveAs(await readWhole(pieces), name);
  });
}

/** Shows a card for as long as some work on a file lasts. @param {string} verb @param {string} name @param {(bar: HTMLProgressElement) => Promise<unknown>} work */
export async function withProgress(verb, name, work) {
  const bar = h("progress", { "aria-label": `${verb} ${undirected(name)}` });
  const card = saves.appendChild(h("div.save", `${verb} `, h("bdi", undirected(name)), bar));
  try {
    await work(bar);
  } finally {
    card.remove();
  }
}
