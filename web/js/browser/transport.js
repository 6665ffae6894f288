// How the page reaches a device that lives in this browser. It has the exports of loopback.js.

/** @import { BrowserDevice, Peer } from "../types.js" */

import { BUILD } from "./build.js";
import { interrupted, Link } from "./link.js";
import { previewOf } from "./pictures.js";
import { whyUnsupported } from "./support.js";
import { registerServiceWorker, startDeviceWorker } from "./workers.js";

const DEVICE = "heirloom";
/** A tab that has waited this long for another one's worker says so. */
const OWNER_PATIENCE_MS = 10_000;
const OWNER_SILENT = {
  error: "other_tab",
  message: "another tab has this device open, and has not answered yet; wait, or close that tab",
};

/** @type {Link} */
let link;
/** @type {(value: Promise<ServiceWorkerRegistration | null> | null) => void} */
let setRegistration;
/** @type {Promise<ServiceWorkerRegistration | null>} */
const registration = new Promise((resolve) => (setRegistration = resolve));

export const deviceNumber = 1;
export const openDevice = () => open(".");
export const brokenConnection = interrupted;

/** @param {Peer} peer */
export async function connect(peer) {
  const unsupported = await whyUnsupported();
  if (unsupported) return peer.onObstacle(unsupported);

  let waiting = 0;
  let isOwner = false;
  const start = () => {
    isOwner = true;
    return startDeviceWorker(DEVICE);
  };
  const begin = () => {
    peer.onOpen((line) => link.send(line));
    clearTimeout(waiting);
    waiting = setTimeout(() => isOwner || peer.onObstacle(OWNER_SILENT), OWNER_PATIENCE_MS);
  };
  link = new Link(DEVICE, start, {
    onState(failure) {
      clearTimeout(waiting);
      peer.onObstacle(failure ?? null);
      // By now the module has arrived, so a first visit does not fetch it twice at once.
      setRegistration(navigator.serviceWorker ? registerServiceWorker().catch(() => null) : null);
    },
    onLine: peer.onLine,
    onBreak() {
      peer.onClose();
      begin();
    },
  });
  begin();
}

/** @param {string} details @param {File} file */
export async function sendFile(details, file) {
  await link.request("queueFile", details, file, await previewOf(file));
}

/** @param {string} details */
export const fetchFile = (details) => link.fetchFile(details);

/** @type {BrowserDevice | null} */
export const browserDevice = {
  build: BUILD,
  registration,
  unlock: (password) => link.unlock(password),
  erase: () => link.erase(),
  hasPassword: () => link.request("hasPassword"),
  changePassword: (old, next) => link.changePassword(old, next),
  readQrCode: ({ width, data }) => link.request("readQrCode", width, new Uint8Array(data.buffer)),
  export: (onEnd) => link.export(onEnd),
};
