// System notifications and the app's badge. The device says what is worth an alert, and says it to one tab only.

/** @import { Alert } from "./types.js" */
import { browserDevice, call, deviceNumber } from "./api.js";
import { Cell } from "./cell.js";
import { author, summary, undirected } from "./format.js";
import { inbox } from "./live.js";
import { openChat } from "./navigation.js";

/** Any tab of this device that has the focus holds this lock. */
const FOCUS_LOCK = `focus/${deviceNumber}`;

export const permission = new Cell(typeof Notification === "function" ? Notification.permission : "unsupported");

/** A browser asks the user only after a click. */
export async function askForPermission() {
  permission.set(await Notification.requestPermission());
}

/** @param {AbortSignal} life */
export function raiseAlerts(life) {
  holdWhileFocused(life);
  // What was unread before this tab opened is on its screen already.
  let isFirst = true;
  inbox.followPart(
    life,
    (chats) => chats?.filter((chat) => chat.unread > 0 && !chat.muted).map((chat) => [chat.conversation, chat.unread]),
    (unread) => {
      if (!unread) return;
      setBadge(unread.reduce((sum, [, count]) => sum + Number(count), 0));
      // With the server away there is nothing new to tell.
      if (unread.length > 0) showNews({ isSilent: isFirst }).catch(() => {});
      isFirst = false;
    },
  );
  life.addEventListener("abort", () => {
    setBadge(0);
    closeAll();
  });
}

/** Returns whether the user has been told, or is looking. */
export async function showNews({ isSilent = false } = {}) {
  if (permission.value !== "granted") return false;
  const alerts = await call("notifications", {});
  const { held = [] } = await navigator.locks.query();
  if (isSilent || held.some((lock) => lock.name === FOCUS_LOCK)) return true;
  const newestOfEachChat = new Map(alerts.map((alert) => [alert.message.conversation, alert]));
  for (const alert of newestOfEachChat.values()) await show(alert);
  return alerts.length > 0;
}

/** @param {Alert} alert */
async function show({ title, message }) {
  const chat = message.conversation;
  const name = author(message);
  const options = { tag: chat, body: (name === title ? "" : `${name}: `) + summary(message) };
  const registration = await browserDevice?.registration;
  if (!registration?.active) {
    const notification = new Notification(undirected(title), options);
    notification.onclick = () => {
      focus();
      openChat({ chat });
      notification.close();
    };
    return;
  }
  // Phones take a notification only from a service worker, and the browser then stores it until it is closed. So the
  // text of a device that has a password stays out of it.
  const extras = { icon: "icons/192.png", renotify: true, data: { fragment: `#chat=${chat}` } };
  if (await browserDevice?.hasPassword()) await registration.showNotification("New message", { tag: chat, ...extras });
  else await registration.showNotification(undirected(title), { ...options, ...extras });
}

/** Notifications go once the user is looking, and with them the browser's copy of their text. */
async function closeAll() {
  const registration = await browserDevice?.registration;
  for (const notification of (await registration?.getNotifications?.()) ?? []) notification.close();
}

/** Only an installed app has a badge. @param {number} count */
const setBadge = (count) => navigator.setAppBadge?.(count).catch(() => {});

/** @param {AbortSignal} life */
function holdWhileFocused(life) {
  let release = () => {};
  const follow = () => {
    release();
    if (life.aborted || document.hidden || !document.hasFocus()) return;
    const lost = new Promise((resolve) => (release = () => resolve(null)));
    navigator.locks.request(FOCUS_LOCK, { mode: "shared" }, () => lost);
    closeAll();
  };
  for (const type of ["focus", "blur", "visibilitychange"]) addEventListener(type, follow, { signal: life });
  life.addEventListener("abort", follow);
  follow();
}
