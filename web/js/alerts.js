// System notifications and the app's badge. The device says what is worth an alert, and says it to one tab only.

/** @import { Alert, Chat } from "./types.js" */
import { browserDevice, call, deviceNumber } from "./api.js";
import { Cell } from "./cell.js";
import { author, chatTitle, summary, undirected } from "./format.js";
import { findChat, inbox, standing } from "./live.js";
import { labelOf } from "./names.js";
import { go, openChat } from "./navigation.js";

/** Any tab of this device that has the focus holds this lock. */
const FOCUS_LOCK = `focus/${deviceNumber}`;

export const permission = new Cell(typeof Notification === "function" ? Notification.permission : "unsupported");

/** A browser asks the user only after a click. */
export async function askForPermission() {
  permission.set(await Notification.requestPermission());
}

/** A muted chat is worth one only for a mention. @param {Chat} chat */
const mayAlert = (chat) => chat.unread > 0 && !chat.request && (!chat.muted || chat.mentioned);

/** The number on the app's badge and in the tab's title. A muted group that mentions the user counts once. @param {Chat[] | null} chats */
export function unreadInAll(chats) {
  const counted = (chats ?? []).filter((chat) => mayAlert(chat) && !chat.archived);
  return counted.reduce((sum, chat) => sum + (chat.muted ? 1 : chat.unread), 0);
}

/** @param {AbortSignal} life */
export function raiseAlerts(life) {
  holdWhileFocused(life);
  // What was unread before this tab opened is on its screen already.
  let isFirst = true;
  inbox.followPart(
    life,
    (chats) => chats?.filter(mayAlert).map((chat) => [chat.conversation, chat.unread]),
    (unread) => {
      if (!unread) return;

      // With the server away there is nothing new to tell.
      if (unread.length > 0) showNews({ isSilent: isFirst }).catch(() => {});
      isFirst = false;
    },
  );
  inbox.followPart(
    life,
    (chats) => chats && unreadInAll(chats),
    (count) => count !== null && setBadge(count),
  );
  standing.followPart(life, claims, showClaim);
  life.addEventListener("abort", () => {
    setBadge(0);
    closeAll();
  });
}

const claims = () => standing.value?.notices.filter((it) => it.kind === "recovery_claimed") ?? [];

/** A claim goes through unless the user hears of it, so this one is raised even while they are looking. */
async function showClaim() {
  const claim = claims().at(-1);
  if (!claim || permission.value !== "granted") return;
  const heading = "Someone is getting into your account";
  const options = { tag: "claim", body: "Open Heirloom to stop them.", requireInteraction: true };
  const registration = await browserDevice?.registration;
  if (registration?.active) {
    return registration.showNotification(heading, { ...options, data: { fragment: "#settings=recovery" } });
  }
  new Notification(heading, options).onclick = () => {
    focus();
    go({ settings: "recovery" });
  };
}

/** Raises a notification for each chat that has news, unless the user is looking. Returns whether it asked the device. */
export async function showNews({ isSilent = false } = {}) {
  if (permission.value !== "granted") return false;
  const alerts = await call("notifications", {});
  const { held = [] } = await navigator.locks.query();
  if (isSilent || held.some((lock) => lock.name === FOCUS_LOCK)) return true;
  const newestOfEachChat = new Map(alerts.map((alert) => [alert.message.conversation, alert]));
  for (const alert of newestOfEachChat.values()) await show(alert);
  return true;
}

/** @param {Alert} alert */
async function show({ title, message }) {
  const chat = message.conversation;
  const known = findChat(chat);
  // The inbox may not have a chat yet that this very message began.
  const isGroup = known?.group ?? title !== message.from;
  const name = known ? chatTitle(known) : isGroup ? undirected(title) : labelOf(title);
  // A browser may store a notification on its disk, so the text of a device that has a password stays out of it.
  const isLocked = await browserDevice?.hasPassword();
  const heading = isLocked ? "New message" : name;
  const body = isLocked ? "" : (isGroup ? `${author(message)}: ` : "") + summary(message);
  const registration = await browserDevice?.registration;
  // Phones take a notification only from a service worker.
  if (registration?.active) {
    // What the service worker showed for a push with no news is true no longer.
    for (const quiet of await registration.getNotifications({ tag: "quiet" })) quiet.close();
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
