// The sidebar: its toolbar, and the inbox or whatever takes its place.

import { browserDevice, deviceNumber, openDevice } from "../api.js";
import { me, naming, standing } from "../live.js";
import { labelOf } from "../names.js";
import { go, openChat, opened, searching } from "../navigation.js";
import { openMenu } from "../ui/dialog.js";
import { fill, h, iconButton, isForInputMethod, moveFocus } from "../ui/dom.js";
import { face } from "../ui/faces.js";
import { banners } from "./banners.js";
import { checkUpCard } from "./check-up.js";
import { inboxList, isOpen, shownChats } from "./inbox.js";
import { inviteSomeone } from "./invite.js";
import { newChat, newGroup } from "./new-chat.js";
import { offers } from "./offers.js";
import { restoreCard } from "./restore-card.js";
import { searchPane } from "./search.js";
import { tour } from "./tour.js";

/** @import { MenuItem } from "../ui/dialog.js" */

/** @param {AbortSignal} life */
export function sidebar(life) {
  const name = me()?.name ?? "";
  const chats = inboxList(life);
  const lists = h("div.lists", chats);
  /** @type {string | null} */
  let shownList = null;
  let inboxTop = 0;
  // Any other list starts at its top, and the inbox where it was left.
  const search = searchPane(life, (list) => {
    if (list === shownList) return;
    if (shownList === null) inboxTop = lists.scrollTop;
    shownList = list;
    chats.hidden = list !== null;
    lists.scrollTop = list === null ? inboxTop : 0;
  });
  lists.append(search.results);
  const rows = () => [...lists.querySelectorAll(".row, .folder")].filter((row) => !row.closest("[hidden]"));
  lists.addEventListener("keydown", (event) => moveFocus(event, [search.input, ...rows()]));
  search.input.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown" && !isForInputMethod(event)) moveFocus(event, rows());
  });
  returnFocus(lists, life);
  const openSettings = () => go({ settings: "profile" });
  const own = h("button.own", { "aria-label": `Settings for ${name}`, title: "Settings", onclick: openSettings });
  const heading = h("h1");
  naming.follow(life, () => {
    fill(own, face(name));
    fill(heading, h("bdi", labelOf(name)));
  });

  const more = (/** @type {HTMLElement} */ anchor) =>
    openMenu(anchor, [
      !me()?.reader && ["people", "New group", newGroup],
      browserDevice && ["plus", "Invite someone", inviteSomeone],
      ["star", "Starred messages", () => go({ list: "starred" })],
      ["settings", "Settings", openSettings],
      ...otherDevices(),
    ]);
  addEventListener("keydown", shortcut, { signal: life });
  return h(
    "nav.sidebar",
    { "aria-label": "Chats" },
    h(
      "div.bar",
      own,
      heading,
      !me()?.reader && iconButton("compose", "New chat", newChat),
      iconButton("more", "Menu", more),
    ),
    search.box,
    h("div.cards", banners(life), restoreCard(life), checkUpCard(life), offers(life)),
    lists,
    tour(life),
  );
}

/** When a chat is closed, the focus goes back to the row that opened it. @param {HTMLElement} lists @param {AbortSignal} life */
function returnFocus(lists, life) {
  /** @type {HTMLElement | null} */
  let row = null;
  opened.follow(life, (place) => {
    if (place) {
      row = lists.querySelector(".row:focus") ?? lists.querySelector(".row[aria-current]");
    } else {
      // At phone width the list shows again only once the shell has heard of this too.
      queueMicrotask(() => document.activeElement === document.body && row?.focus({ preventScroll: true }));
    }
  });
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
    const chats = shownChats();
    const open = chats.findIndex(isOpen);
    const next = chats[open < 0 ? 0 : open + step];
    if (next) openChat(next.place);
  } else return;
  event.preventDefault();
}
