// Keeps the app's files, so that it opens with no network; shows a notification when the server wakes it; and hands a
// large file to the browser's downloads. It holds no key, and stores nothing of the user's.
//
// `web/build` puts two constants before this text: BUILD, and FILES, which has the digest of each file.

/* global BUILD, FILES */

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const { scope } = worker.registration;
const CACHE = `${scope} ${BUILD}`;
/** How long a tab has to fetch and show what is new. Browsers give a push about 30 seconds. */
const TAB_PATIENCE_MS = 15_000;
/** The tag of the notification for a push that was worth no alert. */
const QUIET = "quiet";
const IS_SAFARI = /AppleWebKit/.test(navigator.userAgent) && !/Chrome\//.test(navigator.userAgent);

/** The files that are being saved, by address. @type {Map<string, Saving>} */
const savings = new Map();

worker.addEventListener("install", (event) => event.waitUntil(keepFiles()));
worker.addEventListener("activate", (event) => event.waitUntil(takeOver()));
worker.addEventListener("push", (event) => event.waitUntil(tellOfNews()));
worker.addEventListener("notificationclick", (event) => event.waitUntil(openChat(event.notification)));

worker.addEventListener("fetch", (event) => {
  const address = event.request.url.replace(/[?#].*/, "");
  if (event.request.method !== "GET" || !address.startsWith(scope)) return;
  const path = address.slice(scope.length) || "index.html";
  if (Object.hasOwn(FILES, path)) event.respondWith(keptFile(path));
  if (path === "index.html") event.waitUntil(refreshPolicy());
  // An empty answer leaves the page where it is.
  if (path.startsWith("save/")) event.respondWith(savings.get(path)?.start() ?? new Response(null, { status: 204 }));
});

worker.addEventListener("message", ({ data, ports: [port] }) => {
  if (data.is === "update") worker.skipWaiting();
  if (data.is === "save" && port) savings.set(data.path, new Saving(data, port));
  if (data.is === "piece") savings.get(data.path)?.take(data);
});

/** All of one build or nothing: a file with another digest, as during a deployment, fails the installation. */
async function keepFiles() {
  const cache = await caches.open(CACHE);
  await cache.addAll(Object.keys(FILES).map(requestFor));
}

/** @param {string} path */
function requestFor(path) {
  // On a first visit the page has just fetched the same files.
  const cache = worker.registration.active ? "reload" : "no-cache";
  return new Request(addressOf(path), { integrity: FILES[path], cache });
}

/** Many hosts redirect index.html to its folder, and a redirected answer cannot open a page. @param {string} path */
const addressOf = (path) => (path === "index.html" ? scope : scope + path);

/** @param {string} path */
async function keptFile(path) {
  const kept = await caches.match(addressOf(path), { cacheName: CACHE, ignoreVary: true });
  return kept ?? fetch(requestFor(path));
}

/** The policy is a header of these two, and the host may correct it with no change to any file. */
async function refreshPolicy() {
  const cache = await caches.open(CACHE);
  // This fails with no network, and once the host has another build.
  await cache.addAll(["index.html", "js/browser/worker.js"].map(requestFor)).catch(() => {});
}

async function takeOver() {
  for (const name of await caches.keys()) {
    if (name.startsWith(`${scope} `) && name !== CACHE) await caches.delete(name);
  }
  await worker.clients.claim();
}

/** A push says nothing. Only a tab can open the device, and so show who wrote and what. */
async function tellOfNews() {
  const tabs = await worker.clients.matchAll({ type: "window" });
  const answer = await Promise.race([Promise.any(tabs.map(askToShowNews)).catch(() => {}), pause(TAB_PATIENCE_MS)]);
  // Browsers demand a notification for each push. Safari does so even while the user is looking.
  const isLooking = tabs.some((tab) => tab.focused) && !IS_SAFARI;
  const showing = await worker.registration.getNotifications();
  const hasTold = tabs.length > 0 && showing.some((it) => it.tag !== QUIET);
  if (isLooking || hasTold) return;
  const icon = `${scope}icons/192.png`;
  if (answer?.hasChecked) {
    // The push was for a request or a muted chat. The notification that the browser demands makes no sound and no badge.
    return worker.registration.showNotification("Heirloom is up to date", { tag: QUIET, silent: true, icon });
  }
  const options = { tag: "news", renotify: true, icon };
  await worker.registration.showNotification("New message", options);
  await worker.navigator.setAppBadge?.();
}

/** Resolves once the tab has shown whatever it can. @param {WindowClient} tab @returns {Promise<{ hasChecked?: boolean }>} */
function askToShowNews(tab) {
  const { port1, port2 } = new MessageChannel();
  tab.postMessage({ is: "woken" }, [port2]);
  return new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {Notification} notification */
async function openChat(notification) {
  notification.close();
  const fragment = notification.data?.fragment ?? "";
  const [tab] = await worker.clients.matchAll({ type: "window" });
  if (!tab) return worker.clients.openWindow(scope + fragment);
  tab.postMessage({ is: "open", fragment });
  return tab.focus();
}

/** One file on its way from a tab to the browser's downloads. It asks for a piece only as the last has been taken. */
class Saving {
  #file;
  #port;
  /** @type {ReadableStreamDefaultController<Uint8Array> | undefined} */
  #body;

  /** @param {{path: string, name: string}} file @param {MessagePort} port */
  constructor(file, port) {
    this.#file = file;
    this.#port = port;
    port.postMessage("ready");
  }

  start() {
    if (this.#body) return undefined;
    const body = new ReadableStream({
      start: (controller) => void (this.#body = controller),
      pull: () => this.#port.postMessage("more"),
      cancel: () => {
        savings.delete(this.#file.path);
        this.#port.postMessage("cancelled");
      },
    });
    const name = encodeURIComponent(this.#file.name.toWellFormed()).replace(/['()*]/g, escape);
    const headers = {
      "Content-Type": "application/octet-stream",
      "Content-Disposition": `attachment; filename*=UTF-8''${name}`,
      "Content-Security-Policy": "sandbox allow-downloads; default-src 'none'",
      "X-Content-Type-Options": "nosniff",
    };
    return new Response(body, { headers });
  }

  /** A message with neither bytes nor an end only keeps this worker awake. @param {{bytes?: Uint8Array, end?: "whole" | "broken"}} piece */
  take({ bytes, end }) {
    if (bytes) this.#body?.enqueue(bytes);
    if (end) savings.delete(this.#file.path);
    if (end === "whole") this.#body?.close();
    if (end === "broken") this.#body?.error();
  }
}
