// What the process tells this page as it happens.

/** @import { Chat, Frame, Refused, Standing, Tail } from "./types.js" */
import { call, isRefusal, openSocket } from "./api.js";
import { Cell } from "./cell.js";

const RETRY_MS = 1000;

export const standing = new Cell(/** @type {Standing | null} */ (null));
export const inbox = new Cell(/** @type {Chat[] | null} */ (null));
export const tail = new Cell(/** @type {Tail | null} */ (null));
export const socketRefusal = new Cell(/** @type {Refused | null} */ (null));
/** Why this page cannot reach the process, if it cannot. */
export const detached = new Cell(/** @type {"stopped" | "refused" | null} */ (null));

/** @type {WebSocket | undefined} */
let socket;
let watched = "";

export const me = () => standing.value?.account ?? null;

/** By its id or, before its first message, by `@name`. @param {string} chat */
export const findChat = (chat) =>
  inbox.value?.find((it) => it.conversation === chat || (!it.group && `@${it.title}` === chat));

/** Has `tail` follow a chat, or none if it is empty. @param {string} chat */
export function watch(chat) {
  watched = chat;
  tail.set(null);
  if (socket?.readyState === WebSocket.OPEN) socket.send(chat);
}

export function connect() {
  socket = openSocket();
  socket.onopen = () => socket?.send(watched);
  socket.onmessage = ({ data }) => take(JSON.parse(data));
  socket.onclose = async () => {
    const failure = await call("setup.ping", {}).catch((error) => error);
    if (failure) detached.set(isRefusal(failure, "app_gone") ? "stopped" : "refused");
    // The next launch has another port and secret, so only a process that still answers is tried again.
    else setTimeout(connect, RETRY_MS);
  };
}

/** @param {Frame} frame */
function take(frame) {
  if ("standing" in frame) {
    if (frame.standing.account?.device !== me()?.device) inbox.set(null);
    standing.set(frame.standing);
  } else if ("inbox" in frame) inbox.set(frame.inbox);
  else if ("refusal" in frame) socketRefusal.set(frame.refusal);
  else if (frame.tail.chat === watched) tail.set(frame.tail);
}
