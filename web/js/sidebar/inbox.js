// The list of chats.

/** @import { Place } from "../navigation.js" */
/** @import { Chat, Child, NewChat } from "../types.js" */
import { author, briefTime, chatTitle, isMine, isNotes, summary, timeOf } from "../format.js";
import { contacts, findChat, inbox, newChats } from "../live.js";
import { openChat, opened } from "../navigation.js";
import { today } from "../today.js";
import { arrange, avatar, button, fill, forScreenReaders, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { newChat } from "./new-chat.js";

/** What a row shows of a chat, and where it leads. @typedef {Pick<Chat, "title" | "group" | "unread" | "muted" | "last" | "unsent_preview"> & { place: Place }} Listed */

/** Every row of the inbox, with the chats that have not begun among the others. @returns {Listed[]} */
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
  const list = h("ul", { "aria-label": "Inbox" });
  const empty = h(
    "div.empty",
    h("h2", "No chats yet"),
    h("p", "Write to anyone on your server by name."),
    button("Start a chat", newChat),
  );
  /** @type {Map<string, { item: HTMLElement, row: HTMLElement, shown: string }>} */
  const entries = new Map();

  const draw = () => {
    const items = listedChats().map((chat) => {
      const entry = entries.get(chat.place.chat) ?? newEntry();
      entries.set(chat.place.chat, entry);
      const shown = JSON.stringify([chat.title, chat.unread, chat.muted, chat.last, chat.unsent_preview, today.value]);
      if (shown !== entry.shown) fill(entry.row, chatRow(chat));
      entry.shown = shown;
      entry.row.onclick = () => openChat({ ...chat.place });
      entry.row.ariaCurrent = isOpen(chat) ? "true" : null;
      entry.row.classList.toggle("unread", chat.unread > 0);
      return entry.item;
    });
    const focused = /** @type {HTMLElement | null} */ (list.querySelector(":focus"));
    arrange(list, items);
    focused?.focus({ preventScroll: true });
    empty.hidden = !inbox.value || items.length > 0;
  };
  for (const source of [inbox, newChats, opened, today]) source.follow(life, draw);
  return h("div", list, empty);
}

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
  const badge =
    unread > 0 &&
    h(
      chat.muted ? "span.badge.quiet" : "span.badge",
      unread > 999 ? "999+" : String(unread),
      forScreenReaders(" unread"),
    );
  return rowParts(chat, message && timeOf(message), preview, [state, chat.muted && icon("muted", "Muted"), badge]);
}

/** @param {Pick<Chat, "group" | "title">} chat @param {Date | null} time @param {Child} preview @param {Child} [marks] */
export function rowParts(chat, time, preview, marks) {
  return [
    avatar(chat),
    h("span.row-title", h("bdi", chatTitle(chat)), chat.group && forScreenReaders(", group")),
    h("span.row-time", time && briefTime(time)),
    h("span.row-preview", h("span", preview), marks),
  ];
}
