// Where the user is, and its address, so that Back, Forward and a reload work.
// A browser keeps addresses in its history, so they hold only ids and our own words, never a name or a query.

/** @import { Highlights, MessageRef } from "./types.js" */
import { Cell } from "./cell.js";
import { contacts, findChat, inbox, newChats } from "./live.js";
import { closeDialogs } from "./ui/dialog.js";

/**
 * @typedef {object} Screen
 * @property {string} [chat] The open chat's id.
 * @property {string} [person] In its place, for a chat that has not begun: see `Place`.
 * @property {string} [list] `search`, `starred`, `requests` or `archived`, in place of the inbox.
 * @property {string} [settings] The open section of the settings.
 * @property {string} [setup] `create` or `restore`, on a device with no account.
 */

/**
 * @typedef {object} Place
 * @property {string} chat A chat's id, or `@name`.
 * @property {string} [person] With `@name`: their account's id or, if that is unknown, a queued message's.
 * @property {MessageRef} [message] A message to show.
 * @property {Highlights} [highlights]
 */

const PARTS = /** @type {const} */ (["chat", "person", "list", "settings", "setup"]);

export const screen = new Cell(parse(location.hash));

/** The open chat, and a message to show in it. */
export const opened = new Cell(/** @type {Place | null} */ (null));

/** Set to move to the search box, within one chat or all. */
export const searching = new Cell(/** @type {{ chat: string | null } | null} */ (null));

/** Whether a step back that the page itself asked for is under way. */
let isSteppingBack = false;

/** Moves to a screen that Back returns from. @param {Screen} changes */
export function go(changes) {
  screen.set({ ...screen.value, ...changes });
  record();
}

/** Changes the screen with no new entry in the browser's history. @param {Screen} changes */
export function correct(changes) {
  screen.set({ ...screen.value, ...changes });
  if (!isSteppingBack) history.replaceState(history.state, "", url(screen.value));
}

/** @param {Place | null} place */
export function openChat(place) {
  opened.set(place);
  go(addressOf(place));
}

/** Has `opened` follow the address. @param {AbortSignal} life */
export function followAddress(life) {
  const follow = () => {
    const { chat, person } = screen.value;
    const shown = addressOf(opened.value);
    if ((chat === shown.chat && person === shown.person) || !inbox.value || !contacts.value || !newChats.value) return;
    const place = findPlace(screen.value);
    opened.set(place);
    correct(addressOf(place));
  };
  screen.follow(life, follow);
  for (const list of [inbox, contacts, newChats]) list.follow(life, follow);
  life.addEventListener("abort", () => {
    opened.set(null);
    correct({ ...addressOf(null), list: undefined, settings: undefined });
  });
}

/** @param {Place | null} place @returns {Screen} */
const addressOf = (place) => ({ chat: place?.person ? undefined : place?.chat, person: place?.person });

/** @param {Screen} address @returns {Place | null} */
function findPlace({ chat, person }) {
  if (chat) return findChat(chat) ? { chat } : null;
  const named =
    contacts.value?.find((it) => it.account === person) ??
    newChats.value?.find((it) => it.unsent_preview.id === person);
  return named ? { chat: `@${named.name}`, person } : null;
}

function record() {
  const from = url(parse(location.hash));
  const to = url(screen.value);
  if (isSteppingBack || to === from) return;
  // Closing what was just opened takes its entry away, so that Back does not open it again.
  if (history.state?.from === to) {
    isSteppingBack = true;
    history.back();
  } else {
    history.pushState({ from }, "", to);
  }
}

addEventListener("popstate", () => {
  if (isSteppingBack) {
    isSteppingBack = false;
    // The user may have moved on meanwhile.
    return record();
  }
  closeDialogs();
  screen.set(parse(location.hash));
});

/** @param {string} fragment @returns {Screen} */
function parse(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  return Object.fromEntries(PARTS.map((part) => [part, /^[a-z0-9]+$/.exec(given.get(part) ?? "")?.[0]]));
}

/** @param {Screen} shown */
function url(shown) {
  const parts = PARTS.filter((part) => shown[part]).map((part) => `${part}=${shown[part]}`);
  return location.pathname + location.search + (parts.length > 0 ? `#${parts.join("&")}` : "");
}
