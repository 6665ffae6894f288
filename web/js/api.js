// Calls and subscriptions, in JSON-RPC 2.0, with the types of rpc.d.ts. transport.js moves the lines.

/** @import { Calls, Message, MessageRef, Outgoing, Subscriptions } from "./types.js" */
import { Cell } from "./cell.js";
import { Refusal } from "./refusal.js";
import * as transport from "./transport.js";

export { isPassing, isRefusal, Refusal, refusal } from "./refusal.js";
export { deviceNumber, openDevice } from "./transport.js";

/** Why this page cannot reach its device, if it cannot. */
export const detached = new Cell(/** @type {"stopped" | "refused" | null} */ (null));

/**
 * @typedef {object} Subscription
 * @property {string} method
 * @property {unknown} params
 * @property {(value: any) => unknown} onValue
 * @property {(error: Refusal) => unknown} onFailure
 * @property {number} [id] Its name on the current connection.
 */

/** Those that are wanted. Each new connection starts them again. @type {Set<Subscription>} */
const subscriptions = new Set();
/** The calls that have no response yet, by id. @type {Map<number, PromiseWithResolvers<any>>} */
const waiting = new Map();
/** Null between connections. @type {((line: string) => void) | null} */
let send = null;
let lastId = 0;

export function connect() {
  return transport.connect({
    onOpen(sendLine) {
      send = sendLine;
      for (const subscription of subscriptions) start(subscription);
    },
    onLine: (line) => take(JSON.parse(line)),
    onClose() {
      send = null;
      for (const subscription of subscriptions) subscription.id = undefined;
      for (const { reject } of waiting.values()) reject(transport.appGone());
      waiting.clear();
    },
    onGiveUp: (why) => detached.set(why),
  });
}

/**
 * @template {keyof Calls} Method
 * @param {Method} method
 * @param {Calls[Method]["params"]} params
 * @returns {Promise<Calls[Method]["result"]>}
 */
export function call(method, params) {
  return request(method, params);
}

/**
 * Calls `onValue` with the view as it is now, and again at each change, until `life` ends.
 * @template {keyof Subscriptions} Method
 * @param {Method} method
 * @param {Subscriptions[Method]["params"]} params
 * @param {AbortSignal} life
 * @param {(value: Subscriptions[Method]["value"]) => unknown} onValue
 * @param {(error: Refusal) => unknown} [onFailure] No value follows a failure.
 */
export function subscribe(method, params, life, onValue, onFailure = showUnlessClosed) {
  if (life.aborted) return;
  /** @type {Subscription} */
  const subscription = { method, params, onValue, onFailure };
  subscriptions.add(subscription);
  life.addEventListener("abort", () => {
    if (subscriptions.delete(subscription)) stop(subscription);
  });
  if (send) start(subscription);
}

/**
 * A view's first value. That is what the device knows, where the call of the same name would ask the server first.
 * @template {keyof Subscriptions} Method
 * @param {Method} method
 * @param {Subscriptions[Method]["params"]} params
 * @returns {Promise<Subscriptions[Method]["value"]>}
 */
export function firstValue(method, params) {
  const life = new AbortController();
  const value = new Promise((resolve, reject) => subscribe(method, params, life.signal, resolve, reject));
  return value.finally(() => life.abort());
}

/** What names a message in a call. Its sequence does not, since a rollback can change that. @param {MessageRef} message */
export const reference = ({ id, from_account }) => ({ id, from_account });

/** The same, as text. @param {MessageRef} message */
export const messageKey = ({ id, from_account }) => `${from_account} ${id}`;

/** @param {Outgoing} message @param {File} file @param {boolean} original */
export const upload = (message, file, original) =>
  transport.sendFile(json({ message, name: file.name, original }), file);

/** @param {Message} message @param {boolean} thumbnail @param {(bytes: number) => unknown} [onProgress] */
export const download = (message, thumbnail, onProgress) =>
  transport.fetchFile(json({ chat: message.conversation, message: reference(message), thumbnail }), onProgress);

/** @param {string} method @param {unknown} params @returns {Promise<any>} */
async function request(method, params) {
  if (!send) throw transport.appGone();
  const id = ++lastId;
  const response = Promise.withResolvers();
  waiting.set(id, response);
  send(json({ jsonrpc: "2.0", id, method, params }));
  return response.promise;
}

/** @param {Subscription} subscription */
async function start(subscription) {
  try {
    subscription.id = (await request(subscription.method, subscription.params)).subscription;
    if (!subscriptions.has(subscription)) stop(subscription);
  } catch (error) {
    // If the connection broke, the next one starts it again.
    if (send) fail(subscription, /** @type {Refusal} */ (error));
  }
}

/** @param {Subscription} subscription */
function stop({ id }) {
  if (id !== undefined) send?.(json({ jsonrpc: "2.0", method: "unsubscribe", params: { subscription: id } }));
}

/** @param {Subscription} subscription @param {Refusal} error */
function fail(subscription, error) {
  if (subscriptions.delete(subscription)) subscription.onFailure(error);
}

/** @param {any} message A response or a notification. */
function take({ id, result, error, method, params }) {
  if (!method) {
    if (error) waiting.get(id)?.reject(new Refusal(error.data));
    else waiting.get(id)?.resolve(result);
    waiting.delete(id);
    return;
  }
  const subscription = [...subscriptions].find((it) => it.id === params.subscription);
  if (subscription && method === "update") subscription.onValue(params.value);
  if (subscription && method === "ended") fail(subscription, new Refusal(params.failure));
}

/** When a device is erased its screens go too, and need no word. main.js shows any other rejection. @param {Refusal} error */
function showUnlessClosed(error) {
  if (!["closed", "no_account", "account_deleted"].includes(error.code)) return Promise.reject(error);
}

/** Half of a surrogate pair is not text, and Rust would refuse the whole call. @param {unknown} value */
const json = (value) => JSON.stringify(value, (_, it) => (typeof it === "string" ? it.toWellFormed() : it));
