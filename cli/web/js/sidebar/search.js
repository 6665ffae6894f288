// Search as you type, and starred messages. Both take the inbox's place.

/** @import { Child, Sent } from "../types.js" */
import { call, isRefusal, Refusal } from "../api.js";
import { succession } from "../cell.js";
import { author, chatTitle, count, quoted, summary, timeOf } from "../format.js";
import { findChat, inbox, standing } from "../live.js";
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
  let [timer, shown, refresh] = [0, "", /** @returns {unknown} */ () => null];

  /** Drawing the same answer again would only lose the focus. @param {unknown} answer */
  const isNew = (answer) => shown !== (shown = JSON.stringify(answer));
  const show = (/** @type {Child} */ content) => {
    fill(results, content);
    onShown(content !== null);
  };
  const search = async (limit = FIRST_HITS) => {
    const [query, asking] = [input.value.trim(), nextLife()];
    refresh = () => search(limit);
    if (!query) return isNew(null) && show(null);
    try {
      const { messages, complete } = await call("chats.search", { query, chat: scope, limit }, asking);
      const chats = (scope ? [] : (inbox.value ?? [])).filter((chat) => fold(chatTitle(chat)).includes(fold(query)));
      if (!isNew([query, scope, complete, messages.map(shownPart)])) return;
      const hasMore = messages.length === limit;
      show([
        !complete && note("warning", "History is still arriving, so there may be more."),
        section(
          "Chats",
          chats.map((chat) =>
            h("button.row", { onclick: () => opened.set({ chat: chat.conversation }) }, chatRow(chat)),
          ),
        ),
        section("Messages", messages.map(messageRow)),
        hasMore &&
          h(
            "div.empty",
            limit < MOST_HITS ? button("Show more", () => search(limit * 4)) : h("p", "Add a word to find older ones."),
          ),
        chats.length + messages.length === 0 &&
          h("div.empty", h("h2", "No results"), h("p", `Nothing contains ${quoted(query)}.`)),
      ]);
      announce(`${count(messages.length, "message")}${hasMore ? " or more" : ""} found`);
    } catch (error) {
      isNew(String(error));
      // Marks that search ignores, such as a lone accent, leave an empty query.
      if (isRefusal(error, "bad_input")) show(null);
      else if (error instanceof Refusal) show(note("problem", explain(error)));
      else throw error;
    }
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
  const showStarred = async () => {
    const messages = await call("chats.starred", {}, nextLife());
    [input.value, refresh] = ["", showStarred];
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
    refresh = search;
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
  // Results must not outlive a deletion, nor lack what a restore has brought since.
  standing.followPart(
    life,
    (it) => [it?.revision, it?.backfill?.is],
    () => refresh(),
  );
  return { box: h("div.search", { role: "search" }, icon("search"), chip, input), input, results, showStarred };
}

/** @param {Sent} message */
const shownPart = ({ conversation, seq, id }) => [conversation, seq, id];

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

/** @param {Sent} message */
function messageRow(message) {
  const { conversation: chat, text, highlights = [] } = message;
  const preview = [`${author(message)}: `, h("bdi", text ? excerpt(text, highlights) : summary(message))];
  const onclick = () => opened.set({ chat, message, highlights });
  return h(
    "button.row.hit",
    { onclick },
    rowParts(findChat(chat) ?? { group: true, title: "" }, timeOf(message), preview),
  );
}
