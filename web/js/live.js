// The subscriptions that many screens share. A screen that alone needs one starts it itself.

/** @import { Chat, Standing, Tail } from "./types.js" */
import { subscribe } from "./api.js";
import { Cell, succession } from "./cell.js";

/** How many of the open chat's newest messages are watched. */
const TAIL = 50;

export const standing = new Cell(/** @type {Standing | null} */ (null));
export const inbox = new Cell(/** @type {Chat[] | null} */ (null));
export const tail = new Cell(/** @type {Tail | null} */ (null));

export const me = () => standing.value?.account ?? null;

/** By its id or, before its first message, by `@name`. @param {string} chat */
export const findChat = (chat) =>
  inbox.value?.find((it) => it.conversation === chat || (!it.group && `@${it.title}` === chat));

/** Has `standing` follow the device, and `inbox` whichever account is on it. @param {AbortSignal} life */
export function watchDevice(life) {
  const nextAccountLife = succession(life);
  subscribe("watch_standing", {}, life, (now) => {
    if (now.account?.device !== me()?.device) {
      const accountLife = nextAccountLife();
      inbox.set(null);
      if (now.account) subscribe("watch_inbox", {}, accountLife, (chats) => inbox.set(chats));
    }
    standing.set(now);
  });
}

/** Has `tail` follow a chat. @param {string} chat @param {AbortSignal} life */
export function watchTail(chat, life) {
  subscribe("watch_timeline", { chat, limit: TAIL }, life, (now) => tail.set(now));
  life.addEventListener("abort", () => tail.set(null));
}
