// Fetches thumbnails as they near the view, and again once a server that was away is back.

/** @import { Message } from "../types.js" */
import { download, isPassing, messageKey } from "../api.js";
import { nextChance } from "../live.js";
import { readWhole } from "../streams.js";

const KEPT = 400;
/** A browser makes few requests at once, and thumbnails that hang must leave room for a file that is sent. */
const MOST_AT_ONCE = 4;

/** Addresses of thumbnails, the most recently used last. @type {Map<string, Promise<string>>} */
const addresses = new Map();
/** @type {Set<Promise<unknown>>} */
const fetching = new Set();

const NEAR = "near";
const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((it) => it.isIntersecting)) {
      nearness.unobserve(target);
      target.dispatchEvent(new Event(NEAR));
    }
  },
  { scrollMargin: "600px" },
);

/** @param {Message} message @param {HTMLImageElement} picture @param {{ onDelay: () => unknown, onFailure: () => unknown }} listeners */
export function loadThumbnail(message, picture, { onDelay, onFailure }) {
  picture.addEventListener(NEAR, async () => {
    try {
      picture.src = await addressOf(message);
    } catch (error) {
      if (!isPassing(error)) return onFailure();
      onDelay();
      await nextChance();
      if (picture.isConnected) nearness.observe(picture);
    }
  });
  nearness.observe(picture);
}

export function forgetThumbnails(kept = 0) {
  for (const [key, address] of addresses) {
    if (addresses.size <= kept) break;
    addresses.delete(key);
    address.then(URL.revokeObjectURL, () => {});
  }
}

/** @param {Message} message */
function addressOf(message) {
  const key = `${message.conversation} ${messageKey(message)}`;
  const address = addresses.get(key) ?? fetchInTurn(message);
  addresses.delete(key);
  addresses.set(key, address);
  address.catch(() => addresses.delete(key));
  forgetThumbnails(KEPT);
  return address;
}

/** @param {Message} message */
async function fetchInTurn(message) {
  while (fetching.size >= MOST_AT_ONCE) await Promise.race(fetching).catch(() => {});
  /** @type {Promise<Blob>} */
  const bytes = download(message, true)
    .then(readWhole)
    .finally(() => fetching.delete(bytes));
  fetching.add(bytes);
  return URL.createObjectURL(new Blob([await bytes], { type: "image/jpeg" }));
}
