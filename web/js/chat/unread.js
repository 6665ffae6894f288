// Read means seen: the marker passes a message only once it, and each unread one before it, has been in view.

/** @import { Message } from "../types.js" */
import { call, messageKey, reference } from "../api.js";
import { isMine } from "../format.js";

const READ_AFTER_MS = 200;

/** @param {Message} message */
const needsReading = (message) => !isMine(message) && ["text", "file", "custom"].includes(message.kind);

/** Whether what is on the screen is before the user's eyes. */
const isAttended = () => !document.hidden && document.hasFocus() && !document.querySelector("dialog[open]");

export class Reading {
  /** The `seq` of the first unread message: null if there is none, and undefined until the device has said. @type {number | null | undefined} */
  firstUnread;
  /** The keys of the messages that have been in view. @type {Set<string>} */
  #seen = new Set();
  /** The message that the marker is about to move to. @type {Message | undefined} */
  #through;
  #chat;

  /** @param {string} chat */
  constructor(chat) {
    this.#chat = chat;
  }

  /**
   * Notes what is in view, and moves the marker as far as it may go.
   * @param {Message[]} held The messages that the page holds, oldest first. @param {Message[]} inView
   * @returns {boolean} Whether an unread message that was never in view lies above the view.
   */
  look(held, inView) {
    if (isAttended()) for (const message of inView) this.#seen.add(messageKey(message));
    const [top] = inView;
    if (typeof this.firstUnread !== "number" || !top?.seq) return false;
    const start = held.findIndex((it) => it.seq === this.firstUnread);
    if (start < 0) return this.firstUnread < top.seq;

    const unread = held.slice(start);
    const firstUnseen = unread.findIndex((it) => needsReading(it) && !this.#seen.has(messageKey(it)));
    const passed = firstUnseen < 0 ? unread : unread.slice(0, firstUnseen);
    const through = passed.findLast((it) => this.#seen.has(messageKey(it)));
    if (through) this.#markSoon(through);
    return firstUnseen >= 0 && start + firstUnseen < held.findIndex((it) => messageKey(it) === messageKey(top));
  }

  /** A scroll passes many messages, and one call does for them all. @param {Message} message */
  #markSoon(message) {
    if (!this.#through) setTimeout(() => this.#mark(), READ_AFTER_MS);
    this.#through = message;
  }

  #mark() {
    if (!this.#through) return;
    // If the message has gone meanwhile, the next look finds another.
    call("queue_read", { chat: this.#chat, message: reference(this.#through) }).catch(() => {});
    this.#through = undefined;
  }
}
