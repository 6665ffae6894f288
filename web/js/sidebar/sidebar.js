// The sidebar: its toolbar, and the inbox or whatever takes its place.

import { deviceNumber, openDevice } from "../api.js";
import { findChat, inbox, me, standing } from "../live.js";
import { opened, searching } from "../navigation.js";
import { openSettings } from "../settings/settings.js";
import { openMenu } from "../ui/dialog.js";
import { h, iconButton, moveFocus, portrait } from "../ui/dom.js";
import { banners } from "./banners.js";
import { inboxList } from "./inbox.js";
import { newChat, newGroup } from "./new-chat.js";
import { restoreCard } from "./restore-card.js";
import { searchPane } from "./search.js";
import { tour } from "./tour.js";

/** @import { MenuItem } from "../ui/dialog.js" */

/** @param {AbortSignal} life */
export function sidebar(life) {
  const [chats, name] = [inboxList(life), me()?.name ?? ""];
  const search = searchPane(life, (isShown) => (chats.hidden = isShown));
  const lists = h("div.lists", chats, search.results);
  const rows = () => [...lists.querySelectorAll(".row")].filter((row) => row.checkVisibility());
  lists.addEventListener("keydown", (event) => moveFocus(event, [search.input, ...rows()]));
  search.input.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown") moveFocus(event, rows());
    if (event.key === "Enter") /** @type {HTMLElement | undefined} */ (rows()[0])?.click();
  });

  const more = (/** @type {HTMLElement} */ anchor) =>
    openMenu(anchor, [
      ["people", "New group", newGroup],
      ["star", "Starred messages", search.showStarred],
      ["settings", "Settings", () => openSettings()],
      ...otherDevices(),
    ]);
  addEventListener("keydown", shortcut, { signal: life });
  return h(
    "nav.sidebar",
    { "aria-label": "Chats" },
    h(
      "div.bar",
      h(
        "button.own",
        { "aria-label": `Settings for ${name}`, title: "Settings", onclick: () => openSettings() },
        portrait(name),
      ),
      h("h1", name),
      iconButton("compose", "New chat", newChat),
      iconButton("more", "Menu", more),
    ),
    search.box,
    h("div.cards", banners(life), restoreCard(life)),
    lists,
    tour(life),
  );
}

/** Under `up`: those that have an account, and the first that has none. @returns {MenuItem[]} */
function otherDevices() {
  const names = standing.value?.local?.names ?? [];
  return names.flatMap((name, at) => {
    if (at + 1 === deviceNumber || (!name && at !== names.indexOf(null))) return [];
    return [["device", name ? `Open ${name}’s device` : "Open a new device", () => openDevice(at + 1)]];
  });
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (document.querySelector("dialog[open]")) return;
  const step = event.altKey && { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "k") {
    searching.set({ chat: null });
  } else if (step) {
    const [chats, open] = [inbox.value ?? [], opened.value && findChat(opened.value.chat)];
    const next = chats[open ? chats.indexOf(open) + step : 0];
    if (next) opened.set({ chat: next.conversation });
  } else return;
  event.preventDefault();
}
