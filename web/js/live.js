// The subscriptions that many screens share. A screen that alone needs one starts it itself.

/** @import { Chat, Contact, Message, NewChat, Profile, Standing, Tail } from "./types.js" */
import { messageKey, reference, subscribe } from "./api.js";
import { Cell, succession } from "./cell.js";

/** How many of the open chat's newest messages are watched. */
const TAIL = 50;
/** A request can fail while the connection seems to stand, so it is tried again after this long in any case. */
const RETRY_MS = 15_000;

export const standing = new Cell(/** @type {Standing | null} */ (null));
export const inbox = new Cell(/** @type {Chat[] | null} */ (null));
export const newChats = new Cell(/** @type {NewChat[] | null} */ (null));
export const contacts = new Cell(/** @type {Contact[] | null} */ (null));
export const tail = new Cell(/** @type {Tail | null} */ (null));

/** Its number rises whenever what someone is called, or their picture, may have changed. */
export const naming = new Cell(0);

export const me = () => standing.value?.account ?? null;

/** Whether this device will never send again. */
export const isCutOff = () => ["device_removed", "account_deleted"].includes(standing.value?.stopped?.error ?? "");

/** It is asked for every row that is drawn. @type {Set<string | null>} */
let blocked = new Set();
export const isBlocked = (/** @type {string | null} */ account) => blocked.has(account);

/** @param {Contact[]} all */
function takeContacts(all) {
  blocked = new Set(all.filter((it) => it.blocked).map((it) => it.account));
  contacts.set(all);
}

/** @type {Map<string, Profile>} */
let people = new Map();
/** The ids of the chats that are requests. @type {Set<string>} */
let requests = new Set();
/** The names of those who are in a request, and in no other chat. @type {Set<string>} */
let strangers = new Set();

/** @param {string} conversation */
export const isRequest = (conversation) => requests.has(conversation);

/** Someone's names and picture. What a stranger has chosen is shown nowhere. @param {string} name */
export const findPerson = (name) => (strangers.has(name) && !people.get(name)?.nickname ? undefined : people.get(name));

/** @param {Profile[]} all */
function takePeople(all) {
  people = new Map(all.map((it) => [it.name, it]));
  naming.set(naming.value + 1);
}

/** @param {Chat[]} all */
function takeInbox(all) {
  const before = JSON.stringify([[...requests].sort(), [...strangers].sort()]);
  const namesIn = (/** @type {Chat} */ chat) => chat.members.map((it) => it.name);
  const asking = all.filter((chat) => chat.request);
  requests = new Set(asking.map((chat) => chat.conversation));
  strangers = new Set(asking.flatMap(namesIn));
  strangers.delete(me()?.name ?? "");
  for (const chat of all) {
    if (strangers.size > 0 && !chat.request) namesIn(chat).forEach((name) => strangers.delete(name));
  }
  inbox.set(all);
  if (before !== JSON.stringify([[...requests].sort(), [...strangers].sort()])) naming.set(naming.value + 1);
}

/** By its id or, before its first message, by `@name`. @param {string} chat */
export const findChat = (chat) =>
  inbox.value?.find((it) => it.conversation === chat || (!it.group && `@${it.title}` === chat));

/** Has `standing` follow the device, and the lists whichever account is on it. @param {AbortSignal} life */
export function watchDevice(life) {
  const nextAccountLife = succession(life);
  subscribe("watch_standing", {}, life, (now) => {
    if (now.account?.device !== me()?.device) {
      const accountLife = nextAccountLife();
      for (const list of [inbox, newChats, contacts]) list.set(null);
      takePeople([]);
      if (now.account) {
        subscribe("watch_people", {}, accountLife, takePeople);
        subscribe("watch_contacts", {}, accountLife, takeContacts);
        subscribe("watch_inbox", {}, accountLife, takeInbox);
        subscribe("watch_new_chats", {}, accountLife, (all) => newChats.set(all));
      }
    }
    standing.set(now);
  });
}

/** Has `tail` follow a chat. @param {string} chat @param {AbortSignal} life */
export function watchTail(chat, life) {
  subscribe("watch_timeline", { chat, limit: TAIL }, life, (now) => tail.set(now));
  life.addEventListener("abort", () => tail.set(null));
}

/** Follows one message. It is null once it has left its chat. @param {Message} message @param {AbortSignal} life @param {(now: Message | null) => unknown} onValue */
export function watchMessage(message, life, onValue) {
  subscribe(
    "watch_history",
    { chat: message.conversation, from: reference(message), limit: 1 },
    life,
    ({ messages }) => messages.forEach((it) => messageKey(it) === messageKey(message) && onValue(it)),
    (error) => error.code === "not_found" && onValue(null),
  );
}

/** Resolves when something that needed the server is worth trying again. @returns {Promise<void>} */
export function nextChance() {
  return new Promise((resolve) => {
    const waiting = new AbortController();
    waiting.signal.addEventListener("abort", () => resolve());
    setTimeout(() => waiting.abort(), RETRY_MS);
    let wasAway = false;
    standing.follow(waiting.signal, (it) => {
      if (it?.connection !== "online") wasAway = true;
      else if (wasAway) waiting.abort();
    });
  });
}
