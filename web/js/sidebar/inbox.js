// The list of chats: the inbox, and the two folders that take its place, which are the requests and the archive.

/** @import { Place } from "../navigation.js" */
/** @import { Chat, ChatHeading, Child, NewChat } from "../types.js" */
import { author, briefTime, chatTitle, isMine, isNotes, summary, timeOf } from "../format.js";
import { contacts, findChat, inbox, naming, newChats } from "../live.js";
import { go, openChat, opened, screen } from "../navigation.js";
import { today } from "../today.js";
import { arrange, button, fill, forScreenReaders, h, iconButton } from "../ui/dom.js";
import { avatar } from "../ui/faces.js";
import { icon } from "../ui/icons.js";
import { newChat } from "./new-chat.js";

/** What a row shows of a chat, and where it leads. @typedef {ChatHeading & Pick<Chat, "unread" | "muted" | "last" | "unsent_preview"> & Partial<Chat> & { place: Place }} Listed */

const FOLDERS = /** @type {const} */ ({
  requests: {
    title: "Requests",
    picture: "person",
    about:
      "First messages and groups from people who are new to you. They raise no alert, and you can read them unseen.",
  },
  archived: {
    title: "Archived",
    picture: "archive",
    about: "A chat comes back with a new message, unless you have muted or left it.",
  },
});

/** @typedef {keyof typeof FOLDERS} Folder */

/** @param {string | undefined} list @returns {list is Folder} */
export const isFolder = (list) => list !== undefined && Object.hasOwn(FOLDERS, list);

/** Null stands for the inbox. @param {Listed} chat */
const folderOf = (chat) => (chat.archived ? "archived" : chat.request ? "requests" : null);

const openFolder = () => (isFolder(screen.value.list) ? screen.value.list : null);

/** Those of the inbox, or of the folder that shows in its place. */
export const shownChats = () => listedChats().filter((chat) => folderOf(chat) === openFolder());

/** Every chat, with those that have not begun among the others. @returns {Listed[]} */
export function listedChats() {
  /** @type {Listed[]} */
  const chats = (inbox.value ?? []).map((chat) => ({ ...chat, place: { chat: chat.conversation } }));
  for (const chat of newChats.value ?? []) {
    if (findChat(`@${chat.name}`)) continue;
    const isOlder = (/** @type {Listed} */ other) => {
      const message = previewed(other);
      return !message || timeOf(message) < timeOf(chat.unsent_preview);
    };
    const before = chats.findIndex(isOlder);
    chats.splice(before < 0 ? chats.length : before, 0, listNewChat(chat));
  }
  return chats;
}

/** @param {NewChat} chat @returns {Listed} */
function listNewChat({ name, unsent_preview }) {
  const person = contacts.value?.find((it) => it.name === name)?.account ?? unsent_preview.id;
  const place = { chat: `@${name}`, person };
  return { title: name, group: false, unread: 0, muted: false, last: null, unsent_preview, place };
}

/** @param {Listed} chat */
export function isOpen({ place }) {
  const open = opened.value?.chat;
  return open !== undefined && (open === place.chat || findChat(open)?.conversation === place.chat);
}

/** @param {AbortSignal} life */
export function inboxList(life) {
  const head = h("div");
  const list = h("ul");
  const empty = h(
    "div.empty",
    h("h2", "No chats yet"),
    h("p", "Write to anyone on your server by name."),
    button("Start a chat", newChat),
  );
  /** @type {Map<string, { item: HTMLElement, row: HTMLElement, shown: string }>} */
  const entries = new Map();

  let drawnHead = "";
  const draw = () => {
    const folder = openFolder();
    const byFolder = Map.groupBy(listedChats(), folderOf);
    const counts = { requests: byFolder.get("requests")?.length ?? 0, archived: byFolder.get("archived")?.length ?? 0 };
    const headFacts = JSON.stringify([folder, counts]);
    if (headFacts !== drawnHead) fill(head, folder ? folderHead(folder, counts[folder]) : folderLinks(counts));
    drawnHead = headFacts;
    list.ariaLabel = folder ? FOLDERS[folder].title : "Inbox";

    const items = (byFolder.get(folder) ?? []).map((chat) => {
      const entry = entries.get(chat.place.chat) ?? newEntry();
      entries.set(chat.place.chat, entry);
      const marks = [chat.unread, chat.muted, chat.mentioned, chat.request, chat.picture];
      const shown = JSON.stringify([chat.title, marks, chat.last, chat.unsent_preview, today.value, naming.value]);
      if (shown !== entry.shown) fill(entry.row, chatRow(chat));
      entry.shown = shown;
      entry.row.onclick = () => openChat({ ...chat.place });
      entry.row.ariaCurrent = isOpen(chat) ? "true" : null;
      entry.row.classList.toggle("unread", chat.unread > 0 && !chat.request);
      return entry.item;
    });
    const focused = /** @type {HTMLElement | null} */ (list.querySelector(":focus"));
    arrange(list, items);
    focused?.focus({ preventScroll: true });
    empty.hidden = !inbox.value || byFolder.size > 0 || folder !== null;
  };
  for (const source of [inbox, newChats, opened, today, naming]) source.follow(life, draw);
  screen.followPart(life, openFolder, draw);
  return h("div", head, list, empty);
}

/** A folder is offered only while it holds something. @param {Record<Folder, number>} counts */
function folderLinks(counts) {
  const link = (/** @type {Folder} */ folder) => {
    const { title, picture } = FOLDERS[folder];
    const attributes = { name: folder, onclick: () => go({ list: folder }) };
    return (
      counts[folder] > 0 &&
      h("button.folder", attributes, icon(picture), h("span", title), " ", h("span.hint", String(counts[folder])))
    );
  };
  return [link("requests"), link("archived")];
}

/** @param {Folder} folder @param {number} count */
function folderHead(folder, count) {
  const { title, about } = FOLDERS[folder];
  return [listHead(title), h("p.hint.about", about), count === 0 && h("div.empty", h("p", "Nothing is here."))];
}

/** The top of a list that takes the inbox's place. @param {string} title */
export const listHead = (title) =>
  h(
    "div.results-head",
    iconButton("back", "Back to chats", () => go({ list: undefined })),
    h("h2", title),
  );

function newEntry() {
  const row = h("button.row");
  return { item: h("li", row), row, shown: "" };
}

/** @param {Listed} chat */
const previewed = (chat) => chat.unsent_preview ?? chat.last;

/** @param {Listed} chat */
export function chatRow(chat) {
  const { unread, unsent_preview: unsent } = chat;
  const message = previewed(chat);
  const isSaid = message !== null && ["text", "file", "custom"].includes(message.kind);
  const preview = message && [
    isSaid && (chat.group || (isMine(message) && !isNotes(chat))) && `${author(message)}: `,
    message.file && icon("clip"),
    h(isSaid ? "bdi" : "i", summary(message)),
  ];
  const state = unsent && (unsent.failure ? icon("alert", "Not sent") : icon("clock", "Sending"));
  const mention =
    chat.mentioned && !chat.request && h("span.badge", { role: "img", "aria-label": "Mentions you" }, "@");
  const badge =
    unread > 0 &&
    !chat.request &&
    h(
      chat.muted ? "span.badge.quiet" : "span.badge",
      unread > 999 ? "999+" : String(unread),
      forScreenReaders(" unread"),
    );
  return rowParts(chat, message && timeOf(message), preview, [
    state,
    chat.muted && icon("muted", "Muted"),
    mention,
    badge,
  ]);
}

/** @param {ChatHeading} chat @param {Date | null} time @param {Child} preview @param {Child} [marks] */
export function rowParts(chat, time, preview, marks) {
  return [
    avatar(chat),
    h("span.row-title", h("bdi", chatTitle(chat)), chat.group && forScreenReaders(", group")),
    h("span.row-time", time && briefTime(time)),
    h("span.row-preview", h("span", preview), marks),
  ];
}
