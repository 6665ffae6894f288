// The import dialog: choosing an export, its preview, the progress, and the result.

/** @import { Child, ImportedChat, ImportProgress } from "../types.js" */
/** @import { Choice, Step } from "./steps.js" */
import { call, subscribe } from "../api.js";
import { Cell, succession } from "../cell.js";
import { count, undirected } from "../format.js";
import { closeDialogs, openDialog } from "../ui/dialog.js";
import { button, fill, h, hasScreenKeyboard } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { toast } from "../ui/toast.js";
import { guides } from "./guides.js";
import { chatList, newMessages } from "./report.js";
import { preview, runImport, startOver, step } from "./steps.js";

/** A large account has thousands, and the user is among those who wrote most. */
const OFFERED_AUTHORS = 200;
const DATE_ORDERS = { dmy: "Day first: 31/12/24", mdy: "Month first: 12/31/24", ymd: "Year first: 24/12/31" };

let isOpen = false;

export function openImport() {
  openDialog("Import chats", ({ life }) => {
    const body = h("div.stack");
    const progress = new Cell(/** @type {ImportProgress | null} */ (null));
    const nextLife = succession(life);
    isOpen = true;
    life.addEventListener("abort", () => {
      isOpen = false;
      if (step.value.is !== "importing") startOver();
    });
    subscribe("watch_import", {}, life, (now) => progress.set(now));
    step.follow(life, (now) => fill(body, screenOf(now, progress, nextLife())));
    return body;
  });
}

/** @param {Step} now @param {Cell<ImportProgress | null>} progress @param {AbortSignal} life @returns {Child} */
function screenOf(now, progress, life) {
  switch (now.is) {
    case "choosing": {
      // Another tab may have begun one, or this one before a reload.
      const element = h("div.stack");
      const nextLife = succession(life);
      progress.followPart(life, Boolean, (isRunning) => {
        const shown = nextLife();
        fill(element, isRunning ? working(progress, shown, false) : choosing(now.problem));
      });
      return element;
    }
    case "reading":
    case "importing":
      return working(progress, life, now.is === "importing");
    case "asking_order":
      return askingOrder(now.choice, now.why);
    case "preview":
      return previewing(now.choice, now.chats, now.problem);
    case "done":
      return done(now.chats);
  }
}

/** @param {string} [problem] */
const problemNote = (problem) => problem && h("div", { role: "alert" }, note("problem", problem));

/** @param {string} [problem] */
function choosing(problem) {
  return [
    h("p", "Each chat becomes a group with only you in it. It is encrypted, searchable and restored like any other."),
    guides(),
    problemNote(problem),
    // A phone's browser cannot hand over a folder.
    h("div.buttons", !hasScreenKeyboard() && picker("Choose a folder", true), picker("Choose files", false)),
  ];
}

/** @param {string} label @param {boolean} takesFolder */
function picker(label, takesFolder) {
  const onchange = () => input.files?.length && preview({ files: [...input.files], options: {} });
  /** @type {HTMLInputElement} */
  const input = h("input", { type: "file", hidden: true, multiple: true, webkitdirectory: takesFolder, onchange });
  return [input, button(label, () => input.click(), takesFolder ? "plain" : "primary")];
}

/** @param {Cell<ImportProgress | null>} progress @param {AbortSignal} life @param {boolean} isImporting */
function working(progress, life, isImporting) {
  const words = h("p");
  const bar = h("progress", { "aria-label": "Progress of the import" });
  progress.follow(life, (now) => {
    const { done = 0, total = 0 } = now ?? {};
    words.textContent = total
      ? `${done.toLocaleString()} of ${count(total, "message")}`
      : `Reading the export: ${count(done, "message")} so far`;
    if (total) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
  });
  return [
    h("div", words, bar),
    isImporting && h("p.hint", "You can close this and go on chatting. Keep the tab open until it is done."),
    h(
      "div.buttons",
      button("Stop", () => call("stop_import", {})),
    ),
  ];
}

/** @param {Choice} choice @param {string} why */
function askingOrder({ files, options }, why) {
  return [
    h("p", "In which order did that phone write dates?"),
    h("p.hint", why),
    Object.entries(DATE_ORDERS).map(([order, label]) =>
      button(label, () => preview({ files, options: { ...options, date_order: order } })),
    ),
    h("div.buttons", button("Back", startOver)),
  ];
}

/** @param {Choice} choice @param {ImportedChat[]} chats @param {string} [problem] */
function previewing({ files, options }, chats, problem) {
  const authors = [...new Set(chats.flatMap((chat) => chat.authors))];
  const me = selection(
    "Which of them is you?",
    [
      ["", "None, or decide by the export"],
      ...commonestFirst(authors, chats).map((name) => /** @type {const} */ ([name, undirected(name)])),
    ],
    options.me ?? "",
  );
  const chosen = () => ({ ...options, me: me.input.value || null });
  const ownZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zone = selection(
    "The time zone in which it was exported",
    [...new Set([ownZone, ...Intl.supportedValuesOf("timeZone")])].map((name) => [name, name.replaceAll("_", " ")]),
    options.time_zone ?? ownZone,
  );
  zone.input.onchange = () => preview({ files, options: { ...chosen(), time_zone: zone.input.value } });
  const hasNews = chats.some((chat) => chat.messages + chat.files > 0);
  const begin = async () => {
    await runImport({ files, options: chosen() }, chats);
    if (!isOpen) toast(step.value.is === "done" ? "The import is done." : "The import has stopped before its end.");
  };
  return [
    h("p", `Found ${count(chats.length, "chat")}, with ${count(newMessages(chats), "new message")}.`),
    chatList(chats),
    hasNews && chats.some((chat) => chat.messages > 0 && (options.me || !chat.me)) && me.element,
    hasNews && chats.some((chat) => ["whatsapp", "telegram"].includes(chat.source)) && zone.element,
    problemNote(problem),
    h("div.buttons", button("Back", startOver), hasNews && button("Import", begin, "primary")),
  ];
}

/** The user is in every chat. @param {string[]} authors @param {ImportedChat[]} chats */
function commonestFirst(authors, chats) {
  const counts = Map.groupBy(
    chats.flatMap((chat) => chat.authors),
    (name) => name,
  );
  const chatsWith = (/** @type {string} */ name) => counts.get(name)?.length ?? 0;
  return authors.toSorted((one, other) => chatsWith(other) - chatsWith(one)).slice(0, OFFERED_AUTHORS);
}

/** @param {string} label @param {(readonly [value: string, words: string])[]} choices @param {string} chosen */
function selection(label, choices, chosen) {
  const id = crypto.randomUUID();
  const input = h(
    "select.input",
    { id },
    choices.map(([value, words]) => h("option", { value, selected: value === chosen }, words)),
  );
  return { input, element: h("div.field", h("label", { for: id }, label), input) };
}

/** @param {ImportedChat[]} chats */
function done(chats) {
  return [
    h("p", { role: "status" }, `Imported ${count(newMessages(chats), "message")}.`),
    chatList(chats),
    h("p.hint", "They are in your inbox, under their own dates. To share one, add people to it with its history."),
    h("div.buttons", button("Import more", startOver), button("Done", closeDialogs, "primary")),
  ];
}
