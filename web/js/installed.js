// What the app does as a device in a browser: it keeps its storage, is woken by pushes, installs, and updates.

/** @import { BrowserDevice } from "./types.js" */
import { permission, showNews } from "./alerts.js";
import { call } from "./api.js";
import { Cell } from "./cell.js";
import { saveDrafts } from "./chat/drafts.js";
import { standing } from "./live.js";
import { sentence } from "./format.js";
import { fromHex, hex } from "./hex.js";

const UPDATE_CHECK_MS = 3_600_000;

/** Whether the browser has promised not to clear the device when space runs low. Null until that is known. */
export const isPersistent = new Cell(/** @type {boolean | null} */ (null));
/** Why no push will come while the app is closed, if that is so. */
export const pushProblem = new Cell(/** @type {string | null} */ (null));
/** Switches to a newer build, once one is ready. */
export const update = new Cell(/** @type {(() => void) | null} */ (null));
/** Shows the browser's own offer to install the app, where it has one. */
export const install = new Cell(/** @type {(() => void) | null} */ (null));

/** An iPhone gives an app on its home screen storage of its own, and pushes only to such an app. */
export const isInIphoneTab = "standalone" in navigator && !navigator.standalone && navigator.maxTouchPoints > 0;

/** For as long as the page lives. @param {BrowserDevice} device */
export async function followInstallation(device) {
  addEventListener("beforeinstallprompt", (event) => {
    event.preventDefault();
    install.set(() => {
      install.set(null);
      /** @type {Event & { prompt(): void }} */ (event).prompt();
    });
  });
  const registration = await device.registration;
  if (!registration) return;
  offerUpdates(registration);
  navigator.serviceWorker.onmessage = async ({ data, ports: [answer] }) => {
    if (data.is === "open" && data.fragment) location.hash = data.fragment;
    if (data.is !== "woken") return;
    // If the device cannot tell what is new, the service worker says that there is a new message.
    answer?.postMessage({ hasChecked: await showNews().catch(() => false) });
  };
  // A wipe tells the server nothing, so it would go on waking a browser that has no account.
  standing.followPart(
    new AbortController().signal,
    (it) => it?.account === null,
    async (isEmpty) => isEmpty && (await registration.pushManager?.getSubscription())?.unsubscribe(),
  );
}

/** For as long as there is an account. @param {BrowserDevice} device @param {AbortSignal} life */
export function keepDevice(device, life) {
  const persist = async () => isPersistent.set(await navigator.storage.persist());
  // Browsers agree more readily once the app is installed, or may notify.
  addEventListener("appinstalled", persist, { signal: life });
  permission.follow(life, persist);

  // The server forgets an endpoint that has expired, or that a rollback lost, so each connection gives it again.
  const register = () => {
    if (permission.value !== "granted" || standing.value?.connection !== "online") return;
    subscribeToPush(device).then(
      () => pushProblem.set(null),
      (error) => pushProblem.set("code" in error && typeof error.code === "string" ? sentence(error.message) : NO_PUSH),
    );
  };
  permission.follow(life, register);
  standing.followPart(life, (it) => it?.connection, register);
}

const NO_PUSH = "This browser has no push service, or cannot reach it.";

/** @param {BrowserDevice} device */
async function subscribeToPush(device) {
  if (!(await device.registration)) throw new Error(NO_PUSH);
  const { pushManager } = await navigator.serviceWorker.ready;
  const key = await call("push_key", {});
  const earlier = await pushManager.getSubscription();
  if (earlier && hex(earlier.options.applicationServerKey) !== key) await earlier.unsubscribe();
  const applicationServerKey = fromHex(key);
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey });
  const endpoint = {
    url: subscription.endpoint,
    p256dh: hex(subscription.getKey("p256dh")),
    auth: hex(subscription.getKey("auth")),
  };
  await call("set_push", { endpoint });
}

/** A newer build waits until the user takes it, or until every tab has closed. @param {ServiceWorkerRegistration} registration */
function offerUpdates(registration) {
  const offer = () => {
    const { waiting, active } = registration;
    if (waiting && active) update.set(() => waiting.postMessage({ is: "update" }));
  };
  const watch = () => registration.installing?.addEventListener("statechange", offer);
  registration.addEventListener("updatefound", watch);
  watch();
  offer();
  // With no network the next check will do.
  setInterval(() => registration.update().catch(() => {}), UPDATE_CHECK_MS);

  navigator.serviceWorker.addEventListener("controllerchange", async () => {
    // The first service worker takes over the same build that is running.
    if (!update.value) return;
    update.set(() => location.reload());
    // Each tab reloads only once every tab's drafts are on the device, since one of them runs it.
    await navigator.locks.request("updating", { mode: "shared" }, saveDrafts);
    await navigator.locks.request("updating", () => {});
    location.reload();
  });
}
