// The npm package: the app's own worker and client, behind the small interface of sdk.d.ts.

/** @import { ConnectOptions, Device } from "./sdk.js" */
import { interrupted, Link } from "../js/browser/link.js";
import { whyUnsupported } from "../js/browser/support.js";
import { importDetails } from "../js/import-details.js";
import { json, RpcClient } from "../js/json-rpc.js";
import { isRefusal, Refusal, refusal } from "../js/refusal.js";

export { Refusal };

const DEFAULT_NAME = "heirloom";

/** @type {typeof import("./sdk.js").connect} */
export async function connect({ name = DEFAULT_NAME, askPassword } = {}) {
  await checkBrowser();
  /** Set once nothing can be called any more. @type {Refusal | undefined} */
  let ended;
  const rpc = new RpcClient(() => ended ?? interrupted());
  /** @type {PromiseWithResolvers<void>} */
  const opened = Promise.withResolvers();
  const end = (/** @type {Refusal} */ reason) => {
    ended = reason;
    link.close();
    opened.reject(reason);
    if (reason.code !== "closed") rpc.failSubscriptions(reason);
  };
  const link = openLink(name, {
    onState(failure) {
      if (!failure) opened.resolve();
      else if (failure.error === "locked" && askPassword) unlock(link, askPassword, new Refusal(failure)).catch(end);
      else end(new Refusal(failure));
    },
    onLine: (line) => rpc.take(line),
    onBreak() {
      rpc.close();
      if (!ended) rpc.open((line) => link.send(line));
    },
  });
  rpc.open((line) => link.send(line));
  await opened.promise;
  return deviceOf(link, rpc, () => end(refusal("closed", "the connection to the device is closed; connect again")));
}

/** @type {typeof import("./sdk.js").erase} */
export async function erase({ name = DEFAULT_NAME } = {}) {
  await checkBrowser();
  const link = openLink(name, { onState() {}, onLine() {}, onBreak() {} });
  try {
    await link.erase();
  } finally {
    link.close();
  }
}

async function checkBrowser() {
  const unsupported = await whyUnsupported();
  if (unsupported) throw new Refusal(unsupported);
}

/** @param {string} name @param {import("../js/browser/link.js").Listener} listener */
function openLink(name, listener) {
  // Bundlers find the worker only if its address is written out in this form.
  const start = () => new Worker(new URL("../js/browser/worker.js", import.meta.url), { type: "module", name });
  return new Link(name, start, listener);
}

/** @param {Link} link @param {NonNullable<ConnectOptions["askPassword"]>} askPassword @param {Refusal} why */
async function unlock(link, askPassword, why) {
  for (;;) {
    try {
      return await link.unlock(await askPassword(why));
    } catch (error) {
      if (!isRefusal(error, "wrong_secret")) throw error;
      why = /** @type {Refusal} */ (error);
    }
  }
}

/** @param {Link} link @param {RpcClient} rpc @param {() => void} close @returns {Device} */
function deviceOf(link, rpc, close) {
  return {
    call: (method, ...[params]) => rpc.call(method, /** @type {any} */ (params ?? {})),
    subscribe(method, params, onValue, onFailure = reportError) {
      const life = new AbortController();
      rpc.subscribe(method, params, life.signal, onValue, onFailure);
      return () => life.abort();
    },
    async queueFile(message, file, { original = false } = {}) {
      const details = json({ message, name: file.name, original });
      return JSON.parse(await link.request("queueFile", details, file, undefined));
    },
    importFiles: async (files, options = {}) =>
      JSON.parse(await link.request("importFiles", importDetails(files, options), files)),
    fetchFile: (message, { thumbnail = false } = {}) =>
      link.fetchFile(json({ chat: message.conversation, message, thumbnail })),
    changePassword: ({ old, next }) => link.changePassword(old, next),
    close,
  };
}
