// The stretch of a chat that the page holds. It slides as the user scrolls, so a long chat costs what a short one does.
// The order is the device's. It is not that of sequences, since a message that was put back keeps its old place.

/** @import { History, Message, MessageRef, Sent, Stretch, Tail } from "../types.js" */
import { call, isRefusal, messageKey, reference } from "../api.js";
import { briefly } from "../patience.js";

export const PAGE = 50;
export const MOST_HELD = 200;

/** @param {Message} message @returns {message is Sent} */
export const isSent = (message) => message.seq !== null;

export class MessageWindow {
  /** Oldest first, with none missing between them. @type {Message[]} */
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

  async loadNewest() {
    const page = await this.#before(null, PAGE);
    [this.messages, this.isLive] = [page.messages, true];
    this.#noteStart(page, PAGE);
    this.#join();
  }

  /** @param {MessageRef} message */
  holds(message) {
    return this.messages.some((it) => messageKey(it) === messageKey(message));
  }

  /** Fails if the message has left the chat. @param {MessageRef | null} message Null for the chat's beginning. */
  async loadAround(message) {
    const older = message ? await this.#before(message, PAGE) : { messages: [], complete: true };
    const newer = await this.#after(older.messages.at(-1) ?? null, PAGE);
    [this.messages, this.isLive] = [[...older.messages, ...newer.messages], newer.messages.length < PAGE];
    this.#noteStart(older, PAGE);
    this.#join();
  }

  async loadOlder() {
    const first = this.messages[0] ?? null;
    const older = await this.#before(first, PAGE).catch((error) => this.dropIfGone(first, error));
    if (!older) return;
    this.#noteStart(older, PAGE);
    this.messages = [...older.messages, ...this.messages];
    this.#trim("newest");
  }

  async loadNewer() {
    const last = this.messages.at(-1) ?? null;
    const newer = await this.#after(last, PAGE).catch((error) => this.dropIfGone(last, error));
    if (!newer) return;
    [this.messages, this.isLive] = [[...this.messages, ...newer.messages], newer.messages.length < PAGE];
    this.#join();
    this.#trim("oldest");
  }

  /**
   * A message that was deleted elsewhere marks no place any more. Without it, the next try uses its neighbour.
   * @param {MessageRef | null} message @param {unknown} error What a call that named the message failed with.
   */
  dropIfGone(message, error) {
    if (!message || !isRefusal(error, "not_found")) throw error;
    this.messages = this.messages.filter((it) => messageKey(it) !== messageKey(message));
    return null;
  }

  /**
   * Takes the held messages as they are now, with whatever was deleted, starred, seen or put back among them.
   * @param {Stretch} stretch @param {number} limit How many were asked for.
   */
  takeStretch({ messages, has_older }, limit) {
    this.messages = messages;
    if (has_older) [this.hasOlder, this.isCutShort] = [true, false];
    if (this.#tail && !this.#join()) this.isLive = messages.length < limit;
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
    const inTail = new Set(newest.map(messageKey));
    const meeting = this.#tail.whole ? 0 : this.messages.findIndex((it) => inTail.has(messageKey(it)));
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

  /** @param {History} page @param {number} limit */
  #noteStart({ messages, complete }, limit) {
    this.isCutShort = !complete;
    this.hasOlder = complete && messages.length === limit;
  }

  /** @param {MessageRef | null} message @param {number} limit */
  #before(message, limit) {
    const chat = this.#chat;
    if (!message) return readPage((offline) => call("history", { chat, limit, offline })).catch(emptyIfNew);
    return readPage((offline) => call("history", { chat, before: reference(message), limit, offline }));
  }

  /** @param {MessageRef | null} message @param {number} limit */
  #after(message, limit) {
    const chat = this.#chat;
    if (!message) return readPage((offline) => call("history_after", { chat, limit, offline })).catch(emptyIfNew);
    return readPage((offline) => call("history_after", { chat, after: reference(message), limit, offline }));
  }
}

/** What a restore has yet to bring is fetched. If the server is slow, what the device has is shown meanwhile. @param {(offline: boolean) => Promise<History>} read */
async function readPage(read) {
  const stored = await read(true);
  return stored.complete ? stored : ((await briefly(read(false))) ?? stored);
}

/** A chat exists from its first message. @param {unknown} error @returns {History} */
function emptyIfNew(error) {
  if (isRefusal(error, "not_found")) return { messages: [], complete: true };
  throw error;
}
