// How the page reaches a device in the command's process: over loopback, with the launch's secret in a header.
// No other module knows that. What the lines mean is left to api.js.

/** @import { BrowserDevice, ImportedChat, Peer } from "./types.js" */
import { isRefusal, Refusal, refusal } from "./refusal.js";

const SECRET = "secret";
/** The fragment of an address that the command printed, or started a browser with. Any other is a screen's. */
const LAUNCH_FRAGMENT = /^#(ticket=)?([0-9a-f]{64})$/;
const RETRY_MS = 1000;
/** The socket takes a line in pieces, so that even one which is too long gets an answer. */
const PIECE_BYTES = 65_536;

/** Which of the process's devices this tab is. */
export const deviceNumber = Number(new URLSearchParams(location.search).get("device") ?? 1);

/** A tab opened this way starts with a copy of this one's storage. @param {number} number */
export function openDevice(number) {
  open(`/?device=${number}`);
}

/** The command keeps the device, and its password. @type {BrowserDevice | null} */
export const browserDevice = null;

/** Connects, and connects again for as long as the process answers. @param {Peer} peer */
export async function connect(peer) {
  // Pasting that address into a tab which shows this page already would load nothing.
  addEventListener("hashchange", () => LAUNCH_FRAGMENT.test(location.hash) && location.reload());
  // A used ticket leaves any secret that the tab has already.
  await takeSecret().catch(() => {});
  openSocket(peer);
}

/** @param {Peer} peer */
function openSocket(peer) {
  const socket = new WebSocket(`ws://${location.host}/api/${deviceNumber}/socket`, ["heirloom", storedSecret()]);
  const send = (/** @type {string} */ line) => {
    const bytes = new TextEncoder().encode(`${line}\n`);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) socket.send(bytes.subarray(at, at + PIECE_BYTES));
  };
  socket.onopen = () => peer.onOpen(send);
  socket.onmessage = ({ data }) => peer.onLine(data);
  socket.onclose = async () => {
    peer.onClose();
    try {
      // The next launch has another port and secret, so only a process that still answers is tried again.
      await post(`${deviceNumber}/rpc`, JSON.stringify({ jsonrpc: "2.0", method: "standing" }));
      setTimeout(() => openSocket(peer), RETRY_MS);
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      peer.onObstacle({ error: isRefusal(error, "app_gone") ? "app_gone" : "no_secret", message });
    }
  };
}

/** @param {string} details One line of JSON. @param {Blob} bytes */
export async function sendFile(details, bytes) {
  await post(`${deviceNumber}/upload`, new Blob([details, "\n", bytes]));
}

/** @param {string} details @returns {Promise<ReadableStream<Uint8Array<ArrayBuffer>>>} */
export async function fetchFile(details) {
  const { body } = await post(`${deviceNumber}/download`, details);
  const reader = (body ?? new Blob().stream()).getReader();
  const pull = async (/** @type {ReadableStreamDefaultController} */ controller) => {
    const { done, value } = await reader.read().catch(() => {
      throw refusal("file", "the file did not arrive whole; try again, or ask its sender to send it again");
    });
    if (done) controller.close();
    else controller.enqueue(value);
  };
  return new ReadableStream({ pull, cancel: () => reader.cancel() });
}

/**
 * The process asks for each slice that it needs, so the export is not copied.
 * @param {string} details @param {File[]} files @returns {Promise<ImportedChat[]>}
 */
export function importFiles(details, files) {
  const socket = new WebSocket(`ws://${location.host}/api/${deviceNumber}/import`, ["heirloom", storedSecret()]);
  const ending = new Promise((resolve, reject) => {
    socket.onopen = () => socket.send(details);
    socket.onclose = () => reject(brokenConnection());
    socket.onmessage = async ({ data }) => {
      const { read, chats, failure } = JSON.parse(data);
      if (chats) return resolve(chats);
      if (failure) return reject(new Refusal(failure));
      const slice = files[read.file]?.slice(read.start, read.end);
      // No bytes tell the process that the file cannot be read.
      socket.send((await slice?.arrayBuffer().catch(() => null)) ?? new ArrayBuffer(0));
    };
  });
  return ending.finally(() => socket.close());
}

export const brokenConnection = () => refusal("app_gone", "Heirloom is not running; start it again in the terminal");

/** Moves the secret from the address, where it would be seen and bookmarked, to this tab's storage. */
async function takeSecret() {
  const [, ticket, given] = LAUNCH_FRAGMENT.exec(location.hash) ?? [];
  if (!given) return;
  history.replaceState(null, "", location.pathname + location.search);
  const secret = ticket ? await (await post("launch", "", given)).text() : given;
  sessionStorage.setItem(SECRET, secret);
}

const storedSecret = () => sessionStorage.getItem(SECRET) ?? "none";

/** @param {string} path @param {BodyInit} body */
async function post(path, body, secret = storedSecret()) {
  const headers = { Authorization: `Bearer ${secret}` };
  const response = await fetch(`/api/${path}`, { method: "POST", headers, body }).catch(() => {
    throw brokenConnection();
  });
  if (!response.ok) throw new Refusal(await response.json());
  return response;
}
