// The list of an export's chats, with what an import would add or has added.

/** @import { ImportedChat } from "../types.js" */
import { count, dateAndTime, sentence, undirected } from "../format.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";

/** @type {Record<string, (number: number) => string>} */
const LEFT_OUT = {
  notice: (number) => count(number, "notice"),
  contains_recovery_code: (number) => `${count(number, "message")} with a recovery code`,
};

/** @param {ImportedChat[]} chats */
export const newMessages = (chats) => chats.reduce((sum, chat) => sum + chat.messages, 0);

/** The damaged come first, since a long list would hide them. @param {ImportedChat[]} chats */
export function chatList(chats) {
  const sorted = chats.toSorted((one, other) => Number(Boolean(other.damage)) - Number(Boolean(one.damage)));
  return h(
    "ul.items.scrolls.import-chats",
    { tabindex: 0, "aria-label": "Chats in the export" },
    sorted.map((chat) => item(icon(chat.damage ? "alert" : "people"), h("bdi", undirected(chat.title)), details(chat))),
  );
}

/** @param {ImportedChat} chat */
function details(chat) {
  if (chat.damage) return `Cannot be imported. ${sentence(chat.damage.message)}`;
  const facts = [
    count(chat.messages, "new message"),
    chat.already_there > 0 && `${chat.already_there.toLocaleString()} already here`,
    chat.files > 0 && count(chat.files, "file"),
    chat.files_lacking > 0 && `${count(chat.files_lacking, "file")} lacking`,
  ];
  const leftOut = chat.skipped_because.map(
    ({ reason, count: number }) => LEFT_OUT[reason]?.(number) ?? count(number, `${reason} message`),
  );
  return [
    h("div", facts.filter(Boolean).join(", ")),
    chat.first_at && chat.last_at && h("div", `${dateAndTime(chat.first_at)} to ${dateAndTime(chat.last_at)}`),
    leftOut.length > 0 && h("div", `Left out: ${leftOut.join(", ")}`),
  ];
}
