// The search box, and which list shows in the inbox's place. results.js draws those.

/** @import { Filters } from "./filters.js" */
/** @import { Child, Message, SearchResults } from "../types.js" */
import { isRefusal, messageKey, subscribe } from "../api.js";
import { succession } from "../cell.js";
import { chatTitle, count } from "../format.js";
import { findChat, inbox, naming } from "../live.js";
import { correct, go, openChat, screen, searching } from "../navigation.js";
import { today } from "../today.js";
import { button, fill, h, iconButton, isForInputMethod } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { announce, explain } from "../ui/toast.js";
import { askForFilters, filterChips, isFiltering, NO_FILTERS, searchParams } from "./filters.js";
import { isFolder } from "./inbox.js";
import { chatsTitled, searchResults, starredMessages } from "./results.js";

const PAUSE_MS = 80;
const FIRST_HITS = 50;
const MOST_HITS = 800;

/** @param {AbortSignal} life @param {(list: string | null) => unknown} onList Is told which list shows, or null for the inbox. */
export function searchPane(life, onList) {
  const results = h("div.results");
  const chip = h("span");
  const input = h("input", { type: "search", placeholder: "Search", "aria-label": "Search", dir: "auto" });
  const nextLife = succession(life);
  /** The one chat that is searched. @type {string | null} */
  let scope = null;
  /** It is in no address, so Back and Forward take it from here. */
  let lastQuery = "";
  /** They last for as long as the results show. */
  let filters = NO_FILTERS;
  const activeFilters = h("div.filters");
  let timer = 0;
  let drawn = "";

  /** Drawing the same again would lose a click that is under way. @param {string | null} list @param {unknown} facts @param {() => Child} build */
  const show = (list, facts, build) => {
    const now = JSON.stringify([list, facts, today.value, naming.value]);
    if (now === drawn) return;
    drawn = now;
    fill(results, build());
    onList(list);
  };
  const showInbox = () => show(null, null, () => null);
  const matchingChats = () => (scope || isFiltering(filters) ? [] : chatsTitled(lastQuery));

  /** @param {number} limit @param {() => unknown} [onFirstAnswer] */
  const search = (limit = FIRST_HITS, onFirstAnswer) => {
    clearTimeout(timer);
    const query = lastQuery;
    const list = `search ${scope} ${JSON.stringify(filters)} ${query}`;
    const draw = (/** @type {SearchResults} */ found) => {
      const chats = matchingChats();
      const hasMore = found.messages.length === limit;
      show(list, [limit, found.complete, chats, found.messages.map(shownPart)], () => {
        announce(`${count(found.messages.length, "message")}${hasMore ? " or more" : ""} found`);
        return [searchResults(query, chats, found, isFiltering(filters)), hasMore && h("div.empty", moreButton(limit))];
      });
      onFirstAnswer?.();
      onFirstAnswer = undefined;
    };
    const searchLife = nextLife();
    const wanted = { query, chat: scope, limit, ...searchParams(filters) };
    subscribe("watch_search", wanted, searchLife, withInbox(searchLife, draw), (error) => {
      // Marks that search ignores, such as a lone accent, leave an empty query.
      if (isRefusal(error, "bad_input") && !isFiltering(filters)) showInbox();
      else show(list, String(error), () => note("problem", explain(error)));
    });
  };
  const hit = (/** @type {number} */ index) => /** @type {HTMLElement} */ (results.querySelectorAll(".hit")[index]);
  const moreButton = (/** @type {number} */ limit) =>
    limit < MOST_HITS
      ? button("Show more", () => search(limit * 4, () => (hit(limit) ?? hit(limit - 1))?.focus()))
      : h("p", "Add a word or a date to find older ones.");

  const showStarred = () => {
    const starredLife = nextLife();
    const draw = (/** @type {Message[]} */ all) => show("starred", all.map(shownPart), () => starredMessages(all));
    subscribe("watch_starred", {}, starredLife, withInbox(starredLife, draw));
  };

  const narrowTo = (/** @type {string | null} */ chat) => {
    scope = chat;
    const found = findChat(chat ?? "");
    const widen = iconButton("close", "Search all chats", () => narrowTo(null));
    fill(chip, found && h("span.chip", h("bdi", chatTitle(found)), widen));
    input.focus();
    input.select();
    if (screen.value.list === "search") search();
  };

  /** It goes by what is typed now, since the rows that show may answer an earlier query. */
  const openBest = () => {
    if (screen.value.list !== "search") return;
    const [chat] = matchingChats();
    if (chat) openChat({ ...chat.place });
    else search(FIRST_HITS, () => hit(0)?.click());
  };

  const setFilters = (/** @type {Filters} */ changed) => {
    filters = changed;
    fill(activeFilters, filterChips(filters, filterBy));
  };
  const filterBy = (/** @type {Filters} */ changed) => {
    setFilters(changed);
    searchSoon();
  };
  const searchSoon = () => {
    const query = input.value.trim();
    if (!query && !isFiltering(filters)) return go({ list: undefined });
    lastQuery = query;
    go({ list: "search" });
    nextLife();
    clearTimeout(timer);
    timer = setTimeout(() => search(), PAUSE_MS);
  };
  input.oninput = searchSoon;
  input.addEventListener("keydown", (event) => {
    if (isForInputMethod(event)) return;
    if (event.key === "Escape" && !input.value) narrowTo(null);
    if (event.key !== "Enter") return;
    // The focus may move to the composer, where this key would start a line.
    event.preventDefault();
    openBest();
  });
  screen.followPart(
    life,
    (it) => it.list,
    (list) => {
      clearTimeout(timer);
      nextLife();
      const query = list === "search" ? lastQuery : "";
      if (input.value.trim() !== query) input.value = query;
      if (list !== "search") setFilters(NO_FILTERS);
      if (query || isFiltering(filters)) search();
      else if (list === "starred") showStarred();
      else if (list && !isFolder(list)) correct({ list: undefined });
      else showInbox();
    },
  );
  searching.set(null);
  searching.follow(life, (wanted) => {
    if (!wanted) return;
    // At phone width the open chat covers the box.
    if (getComputedStyle(input).visibility === "hidden") openChat(null);
    narrowTo(wanted.chat);
  });

  const filter = iconButton("filter", "Search filters", () => askForFilters(filters, scope, filterBy));
  return {
    box: [h("div.search", { role: "search" }, icon("search"), chip, input, filter), activeFilters],
    input,
    results,
  };
}

/**
 * Follows a view. Its rows show their chats' titles and their days, so it is drawn again when those change too.
 * @template View
 * @param {AbortSignal} life @param {(view: View) => unknown} draw
 */
function withInbox(life, draw) {
  /** @type {View | undefined} */
  let latest;
  for (const source of [inbox, today, naming]) source.follow(life, () => latest && draw(latest));
  return (/** @type {View} */ view) => draw((latest = view));
}

/** @param {Message} message */
function shownPart(message) {
  const chat = findChat(message.conversation);
  return [message.conversation, chat?.title, chat?.picture, messageKey(message), message.text];
}
