// Loads the module and opens the device's storage, in the worker. Serving tabs is left to worker.js.

/** @import { Failure } from "../rpc.js" */
import { openKeyRecords } from "./key-records.js";
import { hold } from "./names.js";
import { NO_STORAGE } from "./support.js";
import load, { Device } from "./wasm/heirloom.js";

/** While this record exists, the device is being erased. */
const ERASING = "erasing";
/** A worker that has just died lets go of its lock a moment before its files. */
const MOUNT_TRIES = 20;
const MOUNT_PAUSE_MS = 150;

const NOT_LOADED = {
  error: "not_loaded",
  message: "the app's code did not load; check the connection, close other tabs to free memory, and reload",
};

/** @param {ReturnType<typeof import("./names.js").namesOf>} names */
export async function openStorage(names) {
  const [[root, records]] = await Promise.all([
    Promise.all([navigator.storage.getDirectory(), openKeyRecords(names.device)]).catch(() => fail(NO_STORAGE)),
    load().catch(() => fail(NOT_LOADED)),
    hold(names.storage),
  ]);
  const mount = async () => {
    if (await records.get(ERASING)) {
      await root.getDirectoryHandle(names.device, { create: true });
      await root.removeEntry(names.device, { recursive: true });
      await records.clear();
    }
    return Device.mount(names.device, records);
  };
  return {
    mount: () => withPatience(mount),
    /** The files are in use, so the next worker deletes them. That also finishes what a crash cuts short. */
    askForErasure: () => records.put(ERASING),
  };
}

/** @template T @param {() => Promise<T>} work */
async function withPatience(work) {
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (tries === MOUNT_TRIES) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, MOUNT_PAUSE_MS));
  }
}

/** Throws as the module does. @param {Failure} failure @returns {never} */
function fail(failure) {
  throw JSON.stringify(failure);
}

/** The module throws its failures as JSON, and anything else is the browser's. @param {unknown} thrown @returns {Failure} */
export function failureOf(thrown) {
  if (typeof thrown === "string") return JSON.parse(thrown);
  if (thrown instanceof WebAssembly.RuntimeError) throw thrown;
  const cause = thrown instanceof Error ? thrown.name : "no cause was given";
  return {
    error: "storage",
    message: `the browser failed (${cause}); free some space and memory on this device, and reload`,
  };
}
