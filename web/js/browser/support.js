// Whether this browser can be a device.

/** @import { Failure } from "../rpc.js" */

const INSECURE = {
  error: "insecure_context",
  message: "this page came without TLS, and the browser keeps no keys for such a page; open it with https://",
};
const TOO_OLD = {
  error: "old_browser",
  message:
    "this browser is too old, or a setting such as Lockdown Mode turns off what Heirloom needs; update it, or use another",
};
export const NO_STORAGE = {
  error: "no_storage",
  message:
    "this browser gives Heirloom no place for its files, as in a private window or with site data blocked; open it in an ordinary window",
};

/** @returns {Promise<Failure | null>} */
export async function whyUnsupported() {
  if (!isSecureContext) return INSECURE;
  const has = [
    typeof WebAssembly === "object",
    "locks" in navigator,
    "storage" in navigator && "getDirectory" in navigator.storage,
    "withResolvers" in Promise,
    "toWellFormed" in String.prototype,
  ];
  if (!has.every(Boolean)) return TOO_OLD;
  return navigator.storage.getDirectory().then(
    () => null,
    () => NO_STORAGE,
  );
}
