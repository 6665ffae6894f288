// Times, sizes and messages as words.

/** @import { Chat, Message as ShownMessage } from "./types.js" */
import { me } from "./live.js";

/** Words need nothing of what a screen or the outbox adds to a message. @typedef {Omit<ShownMessage, "failure">} Message */

const DAY_MS = 86_400_000;

/** @param {Intl.DateTimeFormatOptions} options */
const dates = (options) => new Intl.DateTimeFormat(undefined, options).format;
export const clock = dates({ timeStyle: "short" });
const [weekday, monthDay, fullDate, weekdayMonthDay, both] = [
  dates({ weekday: "short" }),
  dates({ month: "short", day: "numeric" }),
  dates({ dateStyle: "medium" }),
  dates({ weekday: "long", month: "long", day: "numeric" }),
  dates({ dateStyle: "medium", timeStyle: "short" }),
];

/** The server's clock, which orders messages; a sender's may be anything. @param {Message} message */
export const timeOf = (message) => new Date(message.accepted_at ?? message.sent_at);

/** @param {string | Date} time */
export const dateAndTime = (time) => both(new Date(time));

/** @param {Date} time */
const daysAgo = (time) =>
  Math.round((new Date().setHours(12, 0, 0, 0) - new Date(time).setHours(12, 0, 0, 0)) / DAY_MS);

/** @param {Date} time */
const isThisYear = (time) => time.getFullYear() === new Date().getFullYear();

/** @param {Date} time */
export const dayName = (time) =>
  ["Today", "Yesterday"][daysAgo(time)] ?? (isThisYear(time) ? weekdayMonthDay : fullDate)(time);

/** @param {Date} time */
export function briefTime(time) {
  const days = daysAgo(time);
  return (days === 0 ? clock : days > 0 && days < 7 ? weekday : isThisYear(time) ? monthDay : fullDate)(time);
}

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string[]} names */
export const list = (names) => new Intl.ListFormat("en").format(names);

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 })} ${["B", "kB", "MB", "GB"][power]}`;
}

/** The SDK's errors are clauses. @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");

/** Drops the marks with which a name could reorder its neighbours or hide its ending. @param {string} text */
export const undirected = (text) => text.replace(/[\u200e\u200f\u061c\u2028-\u202e\u2066-\u2069]/g, "");

/** Someone else's words, within a sentence of ours. @param {string} text */
export const quoted = (text) => `“\u2068${undirected(text)}\u2069”`;

/** @param {Message} message */
export const isMine = (message) => message.from_account === me()?.account;

/** @param {Message} message */
export const author = (message) => (isMine(message) ? "You" : (message.from ?? "Someone"));

/** @param {Pick<Chat, "group" | "title">} chat */
export const isNotes = (chat) => !chat.group && chat.title === me()?.name;

/** @param {Pick<Chat, "group" | "title">} chat */
export const chatTitle = (chat) => (isNotes(chat) ? "Notes to self" : undirected(chat.title));

/** Going by the type that its sender gave it. @param {{ content_type: string }} file */
export function fileKind({ content_type: type }) {
  if (type.startsWith("video/")) return "Video";
  return type.startsWith("image/") && !type.includes("svg") ? "Photo" : "File";
}

/** One line for any kind of message. @param {Message} message */
export function summary(message) {
  if (message.kind === "event") return eventText(message);
  if (message.kind === "deleted") return "This message was deleted";
  if (message.kind === "unreadable") return "This message cannot be read";
  const file = message.file && (message.file.width ? fileKind(message.file) : undirected(message.file.name) || "File");
  return message.text?.trimStart().slice(0, 300) || file || "This version cannot show this message";
}

/** @param {Message} message */
function eventText(message) {
  const changes = message.changes ?? [];
  const who = (/** @type {string} */ name) => (name === me()?.name ? "you" : name);
  const whom = (/** @type {string} */ kind) => {
    const names = changes.filter((it) => it.change === kind).map((it) => who(it.name ?? ""));
    return list(names.length > 6 ? [...names.slice(0, 5), count(names.length - 5, "other")] : names);
  };
  /** @type {Record<string, string>} */
  const clauses = {
    created: "created the group",
    renamed: `named the group ${quoted(changes.find((it) => it.title)?.title ?? "")}`,
    added: `added ${whom("added")}`,
    removed: `removed ${whom("removed")}`,
    promoted: `made ${whom("promoted")} admin`,
    demoted: `took admin rights from ${whom("demoted")}`,
    left: "left the group",
    account_deleted: `noticed that ${whom("account_deleted")} deleted their account`,
  };
  const kinds = new Set(changes.map((it) => it.change));
  return `${author(message)} ${list([...kinds].map((kind) => clauses[kind] ?? "changed the group"))}`;
}
