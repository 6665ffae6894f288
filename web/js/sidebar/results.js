// The lists that take the inbox's place: what a search found, and the starred messages.

/** @import { Highlights, Message, SearchResults } from "../types.js" */
import { author, chatTitle, quoted, summary, timeOf } from "../format.js";
import { findChat } from "../live.js";
import { go, openChat } from "../navigation.js";
import { h, iconButton } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { excerpt, inUtf16 } from "../ui/text.js";
import { chatRow, listedChats, rowParts } from "./inbox.js";

/** @param {string} text */
const fold = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\p{Diacritic}\p{Default_Ignorable_Code_Point}]/gu, "")
    .replace(/[‘’]/g, "'")
    .toLowerCase();

/** The chats whose title holds the query: a person of that very name first, then titles that begin with it. @param {string} query */
export function chatsTitled(query) {
  const wanted = fold(query).replace(/^@/, "");
  const rank = (/** @type {{ group: boolean, title: string }} */ chat) => {
    const title = fold(chatTitle(chat));
    if (title === wanted) return chat.group ? 1 : 0;
    return title.startsWith(wanted) ? 2 : 3;
  };
  const found = listedChats().filter((chat) => wanted && fold(chatTitle(chat)).includes(wanted));
  return found.sort((one, other) => rank(one) - rank(other));
}

/** @param {string} query @param {ReturnType<typeof chatsTitled>} chats @param {SearchResults} found */
export function searchResults(query, chats, { messages, complete }) {
  return [
    !complete && note("warning", "History is still arriving, so there may be more."),
    section(
      "Chats",
      chats.map((chat) => h("button.row", { onclick: () => openChat({ ...chat.place }) }, chatRow(chat))),
    ),
    section(
      "Messages",
      messages.map((hit) => messageRow(hit, inUtf16(hit.text ?? "", hit.highlights))),
    ),
    chats.length + messages.length === 0 &&
      h("div.empty", h("h2", "No results"), h("p", `Nothing contains ${quoted(query)}.`)),
  ];
}

/** @param {Message[]} messages */
export function starredMessages(messages) {
  const back = iconButton("back", "Back to chats", () => go({ list: undefined }));
  return [
    h("div.results-head", back, h("h2", "Starred messages")),
    h(
      "ul",
      messages.map((message) => h("li", messageRow(message))),
    ),
    messages.length === 0 && h("div.empty", h("p", "Star a message from its menu, and it is kept here.")),
  ];
}

/** @param {string} title @param {HTMLElement[]} rows */
const section = (title, rows) =>
  rows.length > 0 && [
    h("h2.results-title", title),
    h(
      "ul",
      { "aria-label": `${title} found` },
      rows.map((row) => h("li", row)),
    ),
  ];

/** @param {Message} message @param {Highlights} highlights */
function messageRow(message, highlights = []) {
  const { conversation: chat, text } = message;
  const preview = [`${author(message)}: `, h("bdi", text ? excerpt(text, highlights) : summary(message))];
  const onclick = () => openChat({ chat, message, highlights });
  return h(
    "button.row.hit",
    { onclick },
    rowParts(findChat(chat) ?? { group: true, title: "" }, timeOf(message), preview),
  );
}
