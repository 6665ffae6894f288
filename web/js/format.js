// Times, sizes and messages as words.

/** @import { ChatHeading, Message as ShownMessage } from "./types.js" */
import { isRequest, me } from "./live.js";
import { answersTo, called, calledInFull, fold, isolated, labelOf, undirected } from "./names.js";

export { undirected };

/** Words need nothing of what a screen or the outbox adds to a message. @typedef {Omit<ShownMessage, "failure">} Message */

const DAY_MS = 86_400_000;

/** @param {Intl.DateTimeFormatOptions} options */
const dates = (options) => new Intl.DateTimeFormat(undefined, options).format;
export const clock = dates({ timeStyle: "short" });
export const fullDate = dates({ dateStyle: "medium" });
export const monthName = dates({ month: "long", year: "numeric" });
const [weekday, monthDay, weekdayMonthDay, both] = [
  dates({ weekday: "short" }),
  dates({ month: "short", day: "numeric" }),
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

/** Midnight in the user's time zone. @param {string} day As a date field gives it. */
export function startOfDay(day, daysLater = 0) {
  const [year = 0, month = 0, date = 0] = day.split("-").map(Number);
  return new Date(year, month - 1, date + daysLater);
}

/** As minutes and seconds. @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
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

/** Someone else's words, within a sentence of ours. @param {string} text */
export const quoted = (text) => `“${isolated(text)}”`;

/** @param {Message} message */
export const isMine = (message) => message.from_account === me()?.account;

/** An importer signs what other people wrote, and that stands on their side. @param {Message} message */
export const isOnMySide = (message) => isMine(message) && (!message.imported || message.mine);

/** In a request, people go by their accounts' names alone. @param {string} conversation @param {string} name */
export const nameIn = (conversation, name) => (isRequest(conversation) ? `@${name}` : called(name));

/** @param {Message} message */
export function author(message) {
  if (message.imported) return `${message.mine ? "You" : quoted(message.imported.author)} (imported)`;
  if (isMine(message)) return "You";
  return message.from ? nameIn(message.conversation, message.from) : "Someone";
}

/** @param {ChatHeading} chat */
export const isNotes = (chat) => !chat.group && chat.title === me()?.name;

/** @param {ChatHeading} chat */
export function chatTitle(chat) {
  if (chat.group) return undirected(chat.title);
  if (isNotes(chat)) return "Notes to self";
  return chat.request ? `@${chat.title}` : labelOf(chat.title);
}

/** Whether a chat's title, or the other person's account name, holds what was typed. @param {ChatHeading} chat @param {string} typed */
export function isCalled(chat, typed) {
  const wanted = fold(typed).trim().replace(/^@/, "");
  return fold(chatTitle(chat)).includes(wanted) || (!chat.group && !isNotes(chat) && answersTo(chat.title, wanted));
}

/** Going by the type that its sender gave it. @param {{ content_type: string }} file */
export function fileKind({ content_type: type }) {
  if (type.startsWith("video/")) return "Video";
  if (type.startsWith("audio/")) return "Audio";
  return type.startsWith("image/") && !type.includes("svg") ? "Photo" : "File";
}

/** A sender can give any file a voice note's length, so its type counts too. @param {{ content_type: string, voice_ms?: number | null }} file */
export const isVoiceNote = (file) => typeof file.voice_ms === "number" && fileKind(file) === "Audio";

/** @param {NonNullable<Message["file"]>} file */
function fileSummary(file) {
  if (isVoiceNote(file)) return "Voice note";
  return file.width ? fileKind(file) : undirected(file.name) || "File";
}

/** One line for any kind of message. @param {Message} message */
export function summary(message) {
  if (message.kind === "event") return eventText(message);
  if (message.kind === "deleted") return "This message was deleted";
  if (message.kind === "unreadable") return "This message cannot be read";
  if (!message.text && message.imported?.lacking_file != null) return "A file that was not imported";
  const file = message.file && fileSummary(message.file);
  return message.text?.trimStart().slice(0, 300) || file || "This version cannot show this message";
}

/** @param {Message} message */
function eventText(message) {
  const changes = message.changes ?? [];
  const who = (/** @type {string} */ name) => {
    if (name === me()?.name) return "you";
    return isRequest(message.conversation) ? `@${name}` : calledInFull(name);
  };
  const whom = (/** @type {string} */ kind) => {
    const names = changes.filter((it) => it.change === kind).map((it) => who(it.name ?? ""));
    return list(names.length > 6 ? [...names.slice(0, 5), count(names.length - 5, "other")] : names);
  };
  /** @type {Record<string, string>} */
  const clauses = {
    created: "created the group",
    renamed: `named the group ${quoted(changes.find((it) => it.title)?.title ?? "")}`,
    added: `added ${whom("added")}`,
    shared_history: `shared earlier messages with ${whom("shared_history")}`,
    removed: `removed ${whom("removed")}`,
    promoted: `made ${whom("promoted")} admin`,
    demoted: `took admin rights from ${whom("demoted")}`,
    left: "left the group",
    account_deleted: `noticed that ${whom("account_deleted")} deleted their account`,
  };
  const kinds = new Set(changes.map((it) => it.change));
  return `${author(message)} ${list([...kinds].map((kind) => clauses[kind] ?? "changed the group"))}`;
}
