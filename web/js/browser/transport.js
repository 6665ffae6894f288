// How the page reaches a device that lives in this browser. It has the exports of loopback.js.

/** @import { BrowserDevice, Peer } from "../types.js" */
import { readWhole } from "../streams.js";
import { BUILD } from "./build.js";
import { interrupted, Link } from "./link.js";
import { saveStream } from "./saving.js";
import { whyUnsupported } from "./support.js";
import { registerServiceWorker, startDeviceWorker } from "./workers.js";

const DEVICE = "heirloom";
/** A tab that has waited this long for another one's worker says so. */
const OWNER_PATIENCE_MS = 10_000;

/** @type {Link} */
let link;
/** @type {PromiseWithResolvers<ServiceWorkerRegistration | null>} */
const registration = deferred();

export const deviceNumber = 1;
export const openDevice = null;
export const appGone = interrupted;

/** @param {Peer} peer */
export async function connect(peer) {
  const unsupported = whyUnsupported();
  if (unsupported) return peer.onObstacle(unsupported);

  let waiting = 0;
  let isOwner = false;
  const start = () => {
    isOwner = true;
    return startDeviceWorker(DEVICE);
  };
  const open = () => {
    peer.onOpen((line) => link.send(line));
    clearTimeout(waiting);
    waiting = setTimeout(() => isOwner || peer.onObstacle(OWNER_SILENT), OWNER_PATIENCE_MS);
  };
  link = new Link(DEVICE, start, {
    onState(failure) {
      clearTimeout(waiting);
      peer.onObstacle(failure ?? null);
      // By now the module has arrived, so a first visit does not fetch it twice at once.
      registration.resolve(navigator.serviceWorker ? registerServiceWorker().catch(() => null) : null);
    },
    onLine: peer.onLine,
    onBreak() {
      peer.onClose();
      open();
    },
  });
  open();
}

const OWNER_SILENT = {
  error: "other_tab",
  message: "another tab has this device open, and has not answered yet; wait, or close that tab",
};

/** @param {string} details @param {Blob} bytes @param {Blob} [preview] */
export async function sendFile(details, bytes, preview) {
  await link.request("queueFile", details, bytes, preview && new Uint8Array(await preview.arrayBuffer()));
}

/** @param {string} details */
export const fetchFile = (details) => link.fetchFile(details);

/** @param {string} name @param {ReadableStream<Uint8Array<ArrayBuffer>>} pieces @returns {Promise<Blob | null>} */
export async function saveOrCollect(name, pieces) {
  const serviceWorker = (await registration.promise)?.active;
  if (!serviceWorker) return readWhole(pieces);
  await saveStream(serviceWorker, name, pieces);
  return null;
}

/** @type {BrowserDevice | null} */
export const browserDevice = {
  build: BUILD,
  registration: registration.promise,
  unlock: (password) => link.unlock(password),
  erase: () => link.erase(),
  hasPassword: () => link.request("hasPassword"),
  changePassword: (old, next) => link.changePassword(old, next),
  readQrCode: ({ width, data }) => link.request("readQrCode", width, new Uint8Array(data.buffer)),
};

/** `Promise.withResolvers`, which a browser that is too old lacks before it can say so. @template T */
function deferred() {
  const parts = /** @type {PromiseWithResolvers<T>} */ ({});
  parts.promise = new Promise((resolve) => (parts.resolve = resolve));
  return parts;
}
