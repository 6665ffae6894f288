// Calls, subscriptions and files, for the page's screens. transport.js reaches the device.

/** @import { Calls, Failure, Message, MessageRef, Outgoing, Subscriptions } from "./types.js" */
/** @import { ImportOptions } from "./types.js" */
/** @import { Refusal } from "./refusal.js" */
import { Cell } from "./cell.js";
import { importDetails } from "./import-details.js";
import { json, RpcClient } from "./json-rpc.js";
import * as transport from "./transport.js";

export { isPassing, isRefusal, Refusal, refusal } from "./refusal.js";
export { browserDevice, deviceNumber, openDevice } from "./transport.js";

/** Why this page cannot reach its device, for as long as it cannot. */
export const obstacle = new Cell(/** @type {Failure | null} */ (null));

const rpc = new RpcClient(transport.brokenConnection);

export function connect() {
  return transport.connect({
    onOpen: (send) => rpc.open(send),
    onLine: (line) => rpc.take(line),
    onClose: () => rpc.close(),
    onObstacle: (failure) => obstacle.set(failure),
  });
}

/**
 * @template {keyof Calls} Method
 * @param {Method} method
 * @param {Calls[Method]["params"]} params
 * @returns {Promise<Calls[Method]["result"]>}
 */
export function call(method, params) {
  return rpc.call(method, params);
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
  rpc.subscribe(method, params, life, onValue, onFailure);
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

/** The stream fails if the file turns out damaged, which may show only at its end. @param {Message} message @param {boolean} thumbnail */
export const download = (message, thumbnail) =>
  transport.fetchFile(json({ chat: message.conversation, message: reference(message), thumbnail }));

/** `watch_import` follows it, and `stop_import` stops it. @param {File[]} files @param {ImportOptions} options */
export const importFiles = (files, options) => transport.importFiles(importDetails(files, options), files);

/** When a device is erased its screens go too, and need no word. main.js shows any other rejection. @param {Refusal} error */
function showUnlessClosed(error) {
  if (!["closed", "no_account", "account_deleted"].includes(error.code)) return Promise.reject(error);
}
