// The lists that take the inbox's place: what a search found, and the starred messages.

/** @import { Highlights, Message, SearchResults } from "../types.js" */
import { author, chatTitle, isCalled, quoted, summary, timeOf } from "../format.js";
import { findChat } from "../live.js";
import { fold } from "../names.js";
import { openChat } from "../navigation.js";
import { h } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { excerpt, inUtf16 } from "../ui/text.js";
import { chatRow, listedChats, listHead, rowParts } from "./inbox.js";

/** The chats whose title holds the query: a person of that very name first, then titles that begin with it. @param {string} query */
export function chatsTitled(query) {
  const wanted = fold(query).replace(/^@/, "");
  const rank = (/** @type {{ group: boolean, title: string }} */ chat) => {
    const title = fold(chatTitle(chat));
    if (!chat.group && chat.title === wanted) return 0;
    if (title === wanted) return 1;
    return title.startsWith(wanted) ? 2 : 3;
  };
  const found = listedChats().filter((chat) => wanted && isCalled(chat, query));
  return found.sort((one, other) => rank(one) - rank(other));
}

/** @param {string} query @param {ReturnType<typeof chatsTitled>} chats @param {SearchResults} found @param {boolean} isFiltered */
export function searchResults(query, chats, { messages, complete }, isFiltered) {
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
      h(
        "div.empty",
        h("h2", "No results"),
        h("p", isFiltered ? "Nothing matches with these filters." : `Nothing contains ${quoted(query)}.`),
      ),
  ];
}

/** @param {Message[]} messages */
export function starredMessages(messages) {
  return [
    listHead("Starred messages"),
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
