// The stretch of a chat that the page holds. It slides as the user scrolls, so a long chat costs what a short one does.

/** @import { Message, Sent, Tail } from "../types.js" */
import { call, isRefusal } from "../api.js";

export const PAGE = 50;
export const MOST_HELD = 200;
const NEWEST = Number.MAX_SAFE_INTEGER;

/** @param {Message} message @returns {message is Sent} */
export const isSent = (message) => message.seq !== null;

export class MessageWindow {
  /** Oldest first, with none missing between them. @type {Sent[]} */
  messages = [];
  hasOlder = false;
  /** Whether older ones are lacking because the server cannot be reached. */
  isCutShort = false;
  /** The sequence at which the window ends. */
  #end = NEWEST;
  /** @type {Tail | null} */
  #tail = null;
  #chat;

  /** @param {string} chat */
  constructor(chat) {
    this.#chat = chat;
  }

  /** Whether it reaches the newest message, and so grows as more arrive. */
  get isLive() {
    return this.#end === NEWEST;
  }

  get unsent() {
    return this.isLive ? (this.#tail?.messages.filter((it) => !isSent(it)) ?? []) : [];
  }

  async loadNewest(limit = PAGE) {
    await this.#replace(NEWEST, limit);
  }

  /** @param {number} seq */
  async loadAround(seq) {
    await this.#replace(seq + PAGE, 2 * PAGE);
  }

  async loadOlder() {
    const older = await this.#fetch(this.messages[0]?.seq ?? this.#end, PAGE);
    this.#noteStart(older, PAGE);
    this.messages = [...older.messages, ...this.messages];
    this.#trim("newest");
  }

  /** History pages only backwards. But a span of sequences holds at most that many messages, so one page covers it. */
  async loadNewer() {
    const start = this.#end;
    const { messages } = await this.#fetch(start + PAGE, PAGE);
    this.messages = [...this.messages, ...messages.filter((it) => it.seq >= start)];
    this.#end = start + PAGE;
    this.#join();
    this.#trim("oldest");
  }

  /** Reads the same stretch again, for what was deleted, starred or seen in it. */
  async reload() {
    const start = this.messages[0]?.seq ?? 0;
    const { messages } = await this.#fetch(this.#end, this.messages.length + PAGE);
    this.messages = messages.filter((it) => it.seq >= start);
    this.hasOlder ||= this.isCutShort || messages.length > this.messages.length;
    this.#join();
  }

  /** @param {Tail} tail @param {boolean} isFollowing Whether the user is at the bottom, and wants to stay there. */
  takeTail(tail, isFollowing) {
    this.#tail = tail;
    const end = (this.messages.at(-1)?.seq ?? 0) + 1;
    // More came at once than a tail holds.
    if (this.isLive && this.#tailStart() > end) {
      if (isFollowing) [this.messages, this.hasOlder] = [[], true];
      else this.#end = end;
    }
    this.#join();
    this.#trim(isFollowing ? "oldest" : "newest");
  }

  #tailStart() {
    return this.#tail?.whole ? 0 : (this.#tail?.messages[0]?.seq ?? NEWEST);
  }

  /** Once the window touches the tail, the tail is its end. */
  #join() {
    const start = this.#tailStart();
    if (!this.#tail || this.#end < start) return;
    this.messages = [...this.messages.filter((it) => it.seq < start), ...this.#tail.messages.filter(isSent)];
    this.#end = NEWEST;
  }

  /** @param {"oldest" | "newest"} side */
  #trim(side) {
    const firstDropped = this.messages[MOST_HELD];
    if (!firstDropped) return;
    if (side === "oldest") [this.messages, this.hasOlder] = [this.messages.slice(-MOST_HELD), true];
    else [this.messages, this.#end] = [this.messages.slice(0, MOST_HELD), firstDropped.seq];
  }

  /** @param {number} end @param {number} limit */
  async #replace(end, limit) {
    const page = await this.#fetch(end, limit);
    [this.messages, this.#end] = [page.messages, end];
    this.#noteStart(page, limit);
    this.#join();
  }

  /** @param {{ messages: Sent[], complete: boolean }} page @param {number} limit */
  #noteStart({ messages, complete }, limit) {
    this.isCutShort = !complete;
    this.hasOlder = complete && messages.length === limit;
  }

  /** @param {number} before @param {number} limit */
  async #fetch(before, limit) {
    try {
      return await call("chats.history", { chat: this.#chat, before, limit });
    } catch (error) {
      // A chat exists from its first message.
      if (isRefusal(error, "not_found")) return { messages: [], complete: true };
      throw error;
    }
  }
}
