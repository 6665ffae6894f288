// Requests to the process that serves this page. Each carries the launch's secret in a header.

/** @import { Calls, Outgoing, Refused, Sent, Shown } from "./types.js" */

const SECRET = "secret";

/** Which of the process's devices this tab is. */
export const deviceNumber = Number(new URLSearchParams(location.search).get("device") ?? 1);

export class Refusal extends Error {
  /** @param {Refused} refused */
  constructor({ error, message, retry_after }) {
    super(message);
    this.code = error;
    this.retryAfter = retry_after;
  }
}

/** @param {unknown} error @param {string} code */
export const isRefusal = (error, code) => error instanceof Refusal && error.code === code;

/** @param {string} code @param {string} message */
export const refusal = (code, message) => new Refusal({ error: code, message, retry_after: null });

/** Moves the secret from the address, where it would be seen and bookmarked, to this tab's storage. */
export async function takeSecret() {
  const fragment = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  const [, ticket, secret] = /^(ticket=)?([0-9a-f]{64})$/.exec(fragment) ?? [];
  if (!secret) return;
  const traded = ticket && (await post("launch", "", undefined, secret)).text();
  sessionStorage.setItem(SECRET, traded ? await traded : secret);
}

/** A tab opened this way starts with a copy of this one's storage. @param {number} number */
export function openDevice(number) {
  open(`/?device=${number}`);
}

export function openSocket() {
  return new WebSocket(`ws://${location.host}/api/${deviceNumber}/socket`, ["heirloom", storedSecret()]);
}

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0]} details
 * @param {AbortSignal} [signal]
 * @returns {Promise<Calls[Name][1]>}
 */
export async function call(name, details, signal) {
  const [route, verb = ""] = name.split(".");
  return (await post(`${deviceNumber}/${route}`, json({ [verb]: details }), signal)).json();
}

/** @param {Outgoing} message @param {File} file @param {boolean} original */
export async function upload(message, file, original) {
  await post(`${deviceNumber}/upload`, new Blob([json({ message, name: file.name, original }), "\n", file]));
}

/** What names a message in a call. @param {Shown} message @returns {Shown} */
export const shown = ({ seq, id, from_account }) => ({ seq, id, from_account });

/** The bytes have a type that no browser shows. @param {Sent} message @param {boolean} thumbnail */
export async function download(message, thumbnail) {
  const wanted = { chat: message.conversation, message: shown(message), thumbnail };
  const response = await post(`${deviceNumber}/download`, json(wanted));
  return response.blob().catch(() => {
    throw refusal("file", "the file did not arrive whole; try again, or ask its sender to send it again");
  });
}

const storedSecret = () => sessionStorage.getItem(SECRET) ?? "none";

/** Half of a surrogate pair is not text, and Rust would refuse the whole call. @param {unknown} value */
const json = (value) => JSON.stringify(value, (_, it) => (typeof it === "string" ? it.toWellFormed() : it));

/** @param {string} path @param {BodyInit} body @param {AbortSignal} [signal] */
async function post(path, body, signal, secret = storedSecret()) {
  const headers = { Authorization: `Bearer ${secret}` };
  const response = await fetch(`/api/${path}`, { method: "POST", headers, body, signal }).catch((error) => {
    throw signal?.aborted ? error : refusal("app_gone", "Heirloom is not running; start it again in the terminal");
  });
  if (!response.ok) throw new Refusal(await response.json());
  return response;
}
