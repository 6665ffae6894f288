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

/** Raises a notification for each chat that has news, unless the user is looking. */
export async function showNews({ isSilent = false } = {}) {
  if (permission.value !== "granted") return;
  const alerts = await call("notifications", {});
  const { held = [] } = await navigator.locks.query();
  if (isSilent || held.some((lock) => lock.name === FOCUS_LOCK)) return;
  const newestOfEachChat = new Map(alerts.map((alert) => [alert.message.conversation, alert]));
  for (const alert of newestOfEachChat.values()) await show(alert);
}

/** @param {Alert} alert */
async function show({ title, message }) {
  const chat = message.conversation;
  const name = author(message);
  // A browser may store a notification on its disk, so the text of a device that has a password stays out of it.
  const isLocked = await browserDevice?.hasPassword();
  const heading = isLocked ? "New message" : undirected(title);
  const body = isLocked ? "" : (name === title ? "" : `${name}: `) + summary(message);
  const registration = await browserDevice?.registration;
  // Phones take a notification only from a service worker.
  if (registration?.active) {
    const options = { tag: chat, body, icon: "icons/192.png", renotify: true, data: { fragment: `#chat=${chat}` } };
    return registration.showNotification(heading, options);
  }
  const notification = new Notification(heading, { tag: chat, body });
  notification.onclick = () => {
    focus();
    openChat({ chat });
    notification.close();
  };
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
