// The list of chats.

/** @import { Chat, Child } from "../types.js" */
import { author, briefTime, chatTitle, isMine, isNotes, summary, timeOf } from "../format.js";
import { findChat, inbox } from "../live.js";
import { opened } from "../navigation.js";
import { arrange, avatar, button, fill, forScreenReaders, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { newChat } from "./new-chat.js";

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
    const open = opened.value && findChat(opened.value.chat);
    const items = (inbox.value ?? []).map((chat) => {
      const entry = entries.get(chat.conversation) ?? newEntry(chat.conversation);
      entries.set(chat.conversation, entry);
      const shown = JSON.stringify([chat.title, chat.unread, chat.muted, chat.last]);
      if (shown !== entry.shown) fill(entry.row, chatRow(chat));
      entry.shown = shown;
      entry.row.ariaCurrent = chat === open ? "true" : null;
      entry.row.classList.toggle("unread", chat.unread > 0);
      return entry.item;
    });
    const focused = /** @type {HTMLElement | null} */ (list.querySelector(":focus"));
    arrange(list, items);
    focused?.focus({ preventScroll: true });
    empty.hidden = inbox.value?.length !== 0;
  };
  inbox.follow(life, draw);
  opened.follow(life, draw);
  return h("div", list, empty);
}

/** @param {string} chat */
function newEntry(chat) {
  const row = h("button.row", { onclick: () => opened.set({ chat }) });
  return { item: h("li", row), row, shown: "" };
}

/** @param {Chat} chat */
export function chatRow(chat) {
  const { last, unread } = chat;
  const isSaid = last !== null && ["text", "file", "custom"].includes(last.kind);
  const preview = last && [
    isSaid && (chat.group || (isMine(last) && !isNotes(chat))) && `${author(last)}: `,
    last.file && icon("clip"),
    h(isSaid ? "bdi" : "i", summary(last)),
  ];
  const badge =
    unread > 0 &&
    h(
      chat.muted ? "span.badge.quiet" : "span.badge",
      unread > 999 ? "999+" : String(unread),
      forScreenReaders(" unread"),
    );
  return rowParts(chat, last && timeOf(last), preview, [chat.muted && icon("muted", "Muted"), badge]);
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
