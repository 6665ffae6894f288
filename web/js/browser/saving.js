// Hands a file to the browser's downloads through the service worker, a piece at a time. So the app never holds a large
// file whole, and leaves none in the browser's own storage.

import { refusal } from "../refusal.js";

/** A browser stops a service worker that has had no message for 30 seconds. */
const KEEP_AWAKE_MS = 10_000;
const START_PATIENCE_MS = 30_000;

let starting = 0;

/** A download starts as a navigation, which only looks like leaving the page. */
export const isStartingDownload = () => starting > 0;

/**
 * @param {ServiceWorker} serviceWorker
 * @param {string} name
 * @param {ReadableStream<Uint8Array>} pieces
 */
export async function saveStream(serviceWorker, name, pieces) {
  const reader = pieces.getReader();
  // Most failures come before the first piece, and can then be explained with no broken download beside them.
  let next = await reader.read();

  const path = `save/${crypto.randomUUID()}`;
  const { port1, port2 } = new MessageChannel();
  const answers = new ReadableStream({
    start(controller) {
      port1.onmessage = ({ data }) => controller.enqueue(data);
    },
  }).getReader();
  // The bytes are moved, and not copied.
  const pass = (/** @type {{ bytes?: Uint8Array, end?: string }} */ piece) =>
    serviceWorker.postMessage({ is: "piece", path, ...piece }, piece.bytes ? [piece.bytes.buffer] : []);
  serviceWorker.postMessage({ is: "save", path, name }, [port2]);
  await answers.read();
  starting += 1;
  location.assign(path);
  const tooLate = new Promise((resolve) => setTimeout(resolve, START_PATIENCE_MS));
  let answer = await Promise.race([answers.read(), tooLate]);
  starting -= 1;

  const keepAwake = setInterval(() => pass({}), KEEP_AWAKE_MS);
  const breakOff = () => pass({ end: "broken" });
  addEventListener("pagehide", breakOff);
  try {
    for (; answer?.value === "more"; answer = await answers.read()) {
      if (next.done) return pass({ end: "whole" });
      pass({ bytes: next.value });
      next = await reader.read();
    }
    await reader.cancel();
    throw refusal(
      "cancelled",
      "the browser's download was cancelled, or never began; save the file again if you want it",
    );
  } catch (error) {
    breakOff();
    throw error;
  } finally {
    clearInterval(keepAwake);
    removeEventListener("pagehide", breakOff);
    port1.close();
  }
}
