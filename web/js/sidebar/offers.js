// Small offers above the inbox: a newer build, installing the app, and notifications.

import { askForPermission, permission } from "../alerts.js";
import { Cell } from "../cell.js";
import { install, update } from "../installed.js";
import { inbox } from "../live.js";
import { browserDevice } from "../api.js";
import { button, fill, h } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { actions } from "./banners.js";

const DECLINED = "declined";

/** The offers that the user has put off. That says nothing of them, so the browser's own storage will do. */
const declined = new Cell(/** @type {string[]} */ ([]));

/** @param {AbortSignal} life */
export function offers(life) {
  const element = h("div", { role: "status" });
  // The local app has a new origin at each launch, and would ask each time. Its settings have the button.
  if (!browserDevice) return element;
  declined.set(localStorage.getItem(DECLINED)?.split(" ") ?? []);
  const draw = () => fill(element, mostUrgent());
  for (const cell of [update, install, permission, declined]) cell.follow(life, draw);
  inbox.followPart(life, (chats) => Boolean(chats?.length), draw);
  return element;
}

function mostUrgent() {
  if (update.value) {
    return note("good", "A new version is ready.", actions(button("Update", update.value, "small")));
  }
  if (install.value && !declined.value.includes("install")) {
    return offer("install", "Add Heirloom to your home screen.", button("Install", install.value, "small"));
  }
  if (permission.value === "default" && inbox.value?.length && !declined.value.includes("alerts")) {
    return offer("alerts", "Get a notification when someone writes.", button("Turn on", askForPermission, "small"));
  }
  return null;
}

/** @param {string} name @param {string} words @param {HTMLElement} accept */
function offer(name, words, accept) {
  const decline = () => {
    declined.set([...declined.value, name]);
    localStorage.setItem(DECLINED, declined.value.join(" "));
  };
  return note("good", words, actions(accept, button("Not now", decline, "small")));
}
