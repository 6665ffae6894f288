// The stretch of a chat that the page holds. It slides as the user scrolls, so a long chat costs what a short one does.
// The order is the device's. It is not that of sequences, since a message that was put back keeps its old place.

/** @import { Message, Sent, Shown, Tail } from "../types.js" */
import { call, isRefusal, shown } from "../api.js";

export const PAGE = 50;
export const MOST_HELD = 200;
/** The place before a chat's first message. @type {Shown} */
export const BEGINNING = { seq: 0 };

/** @typedef {{ messages: Sent[], complete: boolean }} Page */

/** @param {Message} message @returns {message is Sent} */
export const isSent = (message) => message.seq !== null;

/** @param {Message} message */
const rowKey = (message) => `${message.seq} ${message.id}`;

export class MessageWindow {
  /** Oldest first, with none missing between them. @type {Sent[]} */
  messages = [];
  hasOlder = false;
  /** Whether older ones are lacking because the server cannot be reached. */
  isCutShort = false;
  /** Whether it reaches the newest message, and so grows as more arrive. */
  isLive = true;
  /** @type {Tail | null} */
  #tail = null;
  #chat;

  /** @param {string} chat */
  constructor(chat) {
    this.#chat = chat;
  }

  get unsent() {
    return this.isLive ? (this.#tail?.messages.filter((it) => !isSent(it)) ?? []) : [];
  }

  async loadNewest(limit = PAGE) {
    const page = await this.#before(null, limit);
    [this.messages, this.isLive] = [page.messages, true];
    this.#noteStart(page, limit);
    this.#join();
  }

  /** The sequence that a message has by now, or null if it is gone. @param {Shown} message */
  async locate(message) {
    return message.id ? call("chats.locate", { chat: this.#chat, message: shown(message) }) : message.seq;
  }

  /** @param {Shown} message */
  async loadAround(message) {
    const older = await this.#before(message, PAGE);
    const newer = await this.#after(older.messages.at(-1) ?? BEGINNING, PAGE);
    [this.messages, this.isLive] = [[...older.messages, ...newer.messages], newer.messages.length < PAGE];
    this.#noteStart(older, PAGE);
    this.#join();
  }

  async loadOlder() {
    const older = await this.#before(this.messages[0] ?? null, PAGE);
    this.#noteStart(older, PAGE);
    this.messages = [...older.messages, ...this.messages];
    this.#trim("newest");
  }

  async loadNewer() {
    const { messages } = await this.#after(this.messages.at(-1) ?? BEGINNING, PAGE);
    [this.messages, this.isLive] = [[...this.messages, ...messages], messages.length < PAGE];
    this.#join();
    this.#trim("oldest");
  }

  /** Reads the same stretch again, for what was deleted, starred, seen or put back in it. */
  async reload() {
    const first = this.messages[0];
    if (!first) return this.loadNewest();
    const [previous] = (await this.#before(first, 1)).messages;
    const limit = this.messages.length + (this.isLive ? PAGE : 0);
    const { messages } = await this.#after(previous ?? BEGINNING, limit);
    if (this.isLive && messages.length === limit) return this.loadNewest(limit - PAGE);
    [this.messages, this.isLive] = [messages, messages.length < limit];
    this.hasOlder ||= this.isCutShort || previous !== undefined;
    this.#join();
  }

  /** @param {Tail} tail @param {boolean} isFollowing Whether the user is at the bottom, and wants to stay there. */
  takeTail(tail, isFollowing) {
    this.#tail = tail;
    // If the two do not meet, more came at once than a tail holds.
    if (!this.#join() && this.isLive) {
      if (isFollowing) [this.messages, this.hasOlder] = [tail.messages.filter(isSent), true];
      else this.isLive = false;
    }
    this.#trim(isFollowing ? "oldest" : "newest");
  }

  /** Once the window touches the tail, the tail is its end. Returns whether it does. */
  #join() {
    if (!this.#tail) return false;
    const newest = this.#tail.messages.filter(isSent);
    const inTail = new Set(newest.map(rowKey));
    const meeting = this.#tail.whole ? 0 : this.messages.findIndex((it) => inTail.has(rowKey(it)));
    if (meeting < 0) return false;
    [this.messages, this.isLive] = [[...this.messages.slice(0, meeting), ...newest], true];
    return true;
  }

  /** @param {"oldest" | "newest"} side */
  #trim(side) {
    if (this.messages.length <= MOST_HELD) return;
    if (side === "oldest") [this.messages, this.hasOlder] = [this.messages.slice(-MOST_HELD), true];
    else [this.messages, this.isLive] = [this.messages.slice(0, MOST_HELD), false];
  }

  /** @param {Page} page @param {number} limit */
  #noteStart({ messages, complete }, limit) {
    this.isCutShort = !complete;
    this.hasOlder = complete && messages.length === limit;
  }

  /** @param {Shown | null} message @param {number} limit */
  #before(message, limit) {
    return call("chats.history", { chat: this.#chat, before: message && shown(message), limit }).catch(emptyIfNew);
  }

  /** @param {Shown} message @param {number} limit */
  #after(message, limit) {
    return call("chats.history_after", { chat: this.#chat, after: shown(message), limit }).catch(emptyIfNew);
  }
}

/** A chat exists from its first message. @param {unknown} error @returns {Page} */
function emptyIfNew(error) {
  if (isRefusal(error, "not_found")) return { messages: [], complete: true };
  throw error;
}
