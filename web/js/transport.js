// How this page reaches its device. `web/build` points this at browser/transport.js, which has the same exports.

export * from "./loopback.js";
