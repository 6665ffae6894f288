// The addresses of the app's two workers. The page's one Trusted Types policy makes these, and nothing else.

const ADDRESSES = {
  device: new URL("worker.js", import.meta.url).href,
  service: new URL("../../service-worker.js", import.meta.url).href,
};

const rules = { createScriptURL: (/** @type {keyof typeof ADDRESSES} */ worker) => ADDRESSES[worker] };
/** A browser that has no Trusted Types takes the plain address. @type {typeof rules} */
const policy = /** @type {any} */ (globalThis).trustedTypes?.createPolicy("heirloom", rules) ?? rules;

/** @param {string} name */
export const startDeviceWorker = (name) => new Worker(policy.createScriptURL("device"), { type: "module", name });

export const registerServiceWorker = () => navigator.serviceWorker.register(policy.createScriptURL("service"));
