// Search as you type, and starred messages. Both take the inbox's place.

/** @import { Child, Highlights, Hit, Message, SearchResults } from "../types.js" */
import { isRefusal, messageKey, subscribe } from "../api.js";
import { succession } from "../cell.js";
import { author, chatTitle, count, quoted, summary, timeOf } from "../format.js";
import { findChat, inbox } from "../live.js";
import { opened, searching } from "../navigation.js";
import { button, fill, h, iconButton } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { excerpt } from "../ui/text.js";
import { announce, explain } from "../ui/toast.js";
import { chatRow, rowParts } from "./inbox.js";

const PAUSE_MS = 80;
const FIRST_HITS = 50;
const MOST_HITS = 800;

/** @param {AbortSignal} life @param {(isShown: boolean) => unknown} onShown */
export function searchPane(life, onShown) {
  const [results, chip, nextLife] = [h("div.results"), h("span"), succession(life)];
  const input = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
    dir: "auto",
  });
  /** @type {string | null} */
  let scope = null;
  let timer = 0;
  let shown = "";

  /** Drawing the same answer again would only lose the focus. @param {unknown} answer */
  const isNew = (answer) => shown !== (shown = JSON.stringify(answer));
  const show = (/** @type {Child} */ content) => {
    fill(results, content);
    onShown(content !== null);
  };
  /**
   * Follows a view. Its rows show their chats' titles, so it is drawn again when the inbox changes too.
   * @template View
   * @param {AbortSignal} viewLife @param {(view: View) => unknown} draw
   */
  const withInbox = (viewLife, draw) => {
    /** @type {View | undefined} */
    let latest;
    inbox.follow(viewLife, () => latest && draw(latest));
    return (/** @type {View} */ view) => draw((latest = view));
  };

  const search = (limit = FIRST_HITS) => {
    const query = input.value.trim();
    const searchLife = nextLife();
    if (!query) return isNew(null) && show(null);
    const onResults = withInbox(searchLife, (/** @type {SearchResults} */ found) => showResults(query, limit, found));
    subscribe("watch_search", { query, chat: scope, limit }, searchLife, onResults, (error) => {
      isNew(String(error));
      // Marks that search ignores, such as a lone accent, leave an empty query.
      show(isRefusal(error, "bad_input") ? null : note("problem", explain(error)));
    });
  };
  /** @param {string} query @param {number} limit @param {SearchResults} found */
  const showResults = (query, limit, { messages, complete }) => {
    const chats = (scope ? [] : (inbox.value ?? [])).filter((chat) => fold(chatTitle(chat)).includes(fold(query)));
    if (!isNew([query, scope, complete, chats, messages.map(shownPart)])) return;
    const hasMore = messages.length === limit;
    const more =
      limit < MOST_HITS ? button("Show more", () => search(limit * 4)) : h("p", "Add a word to find older ones.");
    show([
      !complete && note("warning", "History is still arriving, so there may be more."),
      section(
        "Chats",
        chats.map((chat) => h("button.row", { onclick: () => opened.set({ chat: chat.conversation }) }, chatRow(chat))),
      ),
      section(
        "Messages",
        messages.map((hit) => messageRow(hit, inUtf16(hit))),
      ),
      hasMore && h("div.empty", more),
      chats.length + messages.length === 0 &&
        h("div.empty", h("h2", "No results"), h("p", `Nothing contains ${quoted(query)}.`)),
    ]);
    announce(`${count(messages.length, "message")}${hasMore ? " or more" : ""} found`);
  };
  const narrowTo = (/** @type {string | null} */ chat) => {
    const found = findChat((scope = chat) ?? "");
    fill(
      chip,
      found &&
        h(
          "span.chip",
          h("bdi", chatTitle(found)),
          iconButton("close", "Search all chats", () => narrowTo(null)),
        ),
    );
    input.focus();
    input.select();
    return search();
  };
  const showStarred = () => {
    const starredLife = nextLife();
    input.value = "";
    subscribe("watch_starred", {}, starredLife, withInbox(starredLife, drawStarred));
  };
  const drawStarred = (/** @type {Message[]} */ messages) => {
    if (!isNew(messages.map(shownPart))) return;
    show([
      h(
        "div.results-head",
        iconButton("back", "Back to chats", () => search()),
        h("h2", "Starred messages"),
      ),
      h(
        "ul",
        messages.map((message) => h("li", messageRow(message))),
      ),
      messages.length === 0 && h("div.empty", h("p", "Star a message from its menu, and it is kept here.")),
    ]);
  };

  input.oninput = () => {
    nextLife();
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE_MS);
  };
  input.addEventListener("keydown", (event) => event.key === "Escape" && !input.value && narrowTo(null));
  searching.set(null);
  searching.follow(life, (wanted) => {
    // At phone width the open chat covers the box.
    if (wanted && !input.checkVisibility()) opened.set(null);
    return wanted && narrowTo(wanted.chat);
  });

  return { box: h("div.search", { role: "search" }, icon("search"), chip, input), input, results, showStarred };
}

/** @param {Message} message */
const shownPart = (message) => [message.conversation, findChat(message.conversation)?.title, messageKey(message)];

/** A hit's highlights count bytes of UTF-8, and the page's strings count UTF-16 units. @param {Hit} hit @returns {Highlights} */
function inUtf16({ text, highlights }) {
  const bytes = new TextEncoder().encode(text ?? "");
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  let byte = 0;
  let unit = 0;
  const advanceTo = (/** @type {number} */ next) => {
    unit += decoder.decode(bytes.subarray(byte, next)).length;
    byte = next;
    return unit;
  };
  return highlights.map(([start, end]) => [advanceTo(start), advanceTo(end)]);
}

/** @param {string} text */
const fold = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{Diacritic}/gu, "")
    .toLowerCase();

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
  const onclick = () => opened.set({ chat, message, highlights });
  return h(
    "button.row.hit",
    { onclick },
    rowParts(findChat(chat) ?? { group: true, title: "" }, timeOf(message), preview),
  );
}
