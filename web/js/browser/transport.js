// How the page reaches a device that lives in this browser. It has the exports of loopback.js.

/** @import { BrowserDevice, Failure, ImportedChat, Peer } from "../types.js" */

import { BUILD } from "./build.js";
import { interrupted, Link } from "./link.js";
import { previewOf } from "./pictures.js";
import { whyUnsupported } from "./support.js";
import { registerServiceWorker, startDeviceWorker } from "./workers.js";

const DEVICE = "heirloom";
/** A tab that has waited this long for another one's worker says so. */
const OWNER_PATIENCE_MS = 20_000;
const PING_EVERY_MS = 5000;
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

  /** @type {Failure | null} */
  let lastFailure = null;
  let runsWorker = false;
  const start = () => {
    runsWorker = true;
    return startDeviceWorker(DEVICE);
  };
  const begin = () => peer.onOpen((line) => link.send(line));
  link = new Link(DEVICE, start, {
    onState(failure) {
      lastFailure = failure ?? null;
      peer.onObstacle(lastFailure);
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

  // Safari suspends a tab in the background with no warning, and its worker then keeps the device from this one.
  addEventListener("pageshow", ({ persisted }) => persisted && (runsWorker = false));
  document.addEventListener("resume", () => (runsWorker = false));
  for (;;) {
    const complain = () => runsWorker || document.hidden || peer.onObstacle(lastFailure ?? OWNER_SILENT);
    const waiting = setTimeout(complain, OWNER_PATIENCE_MS);
    await link.request("ping").catch(() => {});
    clearTimeout(waiting);
    peer.onObstacle(lastFailure);
    await new Promise((resolve) => setTimeout(resolve, PING_EVERY_MS));
  }
}

/** @param {string} details @param {File} file */
export async function sendFile(details, file) {
  await link.request("queueFile", details, file, await previewOf(file));
}

/** @param {string} details */
export const fetchFile = (details) => link.fetchFile(details);

/** @param {string} details @param {File[]} files @returns {Promise<ImportedChat[]>} */
export const importFiles = async (details, files) => JSON.parse(await link.request("importFiles", details, files));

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
