// Whether this browser can be a device. It uses only old syntax, so that an old browser can say that it cannot.

/** @returns {import("../rpc.js").Failure | null} */
export function whyUnsupported() {
  if (!isSecureContext) {
    return {
      error: "insecure_context",
      message: "this page came without TLS, and the browser keeps no keys for such a page; open it with https://",
    };
  }
  const has = [
    typeof WebAssembly === "object",
    "locks" in navigator,
    "storage" in navigator && "getDirectory" in navigator.storage,
    "withResolvers" in Promise,
    "toWellFormed" in String.prototype,
  ];
  if (has.every(Boolean)) return null;
  return {
    error: "old_browser",
    message:
      "this browser is too old, or a setting such as Lockdown Mode turns off what Heirloom needs; update it, or use another",
  };
}
