// The device. One tab runs this worker, and it serves every tab alike. Its name is the device's.

/** @import { Failure } from "../rpc.js" */
/** @import { Announcement, Requests, ToOwner, ToTab, ToWorker } from "./messages.js" */
/** @import { Connection, Device } from "./wasm/heirloom.js" */
import { BUILD } from "./build.js";
import { hold, namesOf, released } from "./names.js";
import { failureOf, openStorage } from "./opening.js";
import { readQrCode } from "./wasm/heirloom.js";

/** A change of password that fails with one of these has not closed the device. */
const MISTYPED = ["locked", "wrong_secret", "no_account"];

const names = namesOf(self.name);
const everyone = new BroadcastChannel(names.device);
/** @type {Map<string, Tab>} */
const tabs = new Map();

/** @type {Awaited<ReturnType<typeof openStorage>>} */
let storage;
/** @type {Device} */
let device;
/** Why the device is not open. @type {Failure | undefined} */
let failure;
let generation = "";
let endGeneration = () => {};
/** While the key changes the device is closed, and lines get no answer until the next generation fails them. */
let isChangingKey = false;

class Tab {
  #channel;
  /** @type {Connection | undefined} */
  #connection;
  /** @type {Map<number, ReadableStreamDefaultReader<Uint8Array | string>>} */
  #downloads = new Map();
  #lastDownload = 0;

  /** @param {string} id */
  constructor(id) {
    this.#channel = new BroadcastChannel(names.tab(id));
    this.#channel.onmessage = ({ data }) => this.#take(data);
    released(names.tab(id)).then(() => {
      tabs.delete(id);
      this.disconnect();
      for (const download of this.#downloads.keys()) this.#requests.closeFile(download);
      this.#channel.onmessage = null;
    });
  }

  tellState() {
    this.#post({ is: "state", state: { generation, build: BUILD, failure } });
  }

  disconnect() {
    this.#connection?.free();
    this.#connection = undefined;
  }

  /** @param {ToTab} message */
  #post(message) {
    this.#channel.postMessage(message);
  }

  /** @param {ToWorker} message */
  async #take(message) {
    // The tab has given up on whatever it asked of an earlier generation.
    if (message.generation !== generation) return;
    if (message.is === "line") {
      if (isChangingKey) return;
      this.#connection ??= device.connect((/** @type {string} */ line) =>
        this.#post({ is: "line", generation: message.generation, line }),
      );
      this.#connection.send(message.line);
      return;
    }
    const { id, method, params } = message;
    const outcome = await Reflect.apply(this.#requests[method], null, params).then(
      (/** @type {unknown} */ result) => ({ result }),
      (/** @type {unknown} */ thrown) => ({ failure: failureOf(thrown) }),
    );
    this.#post({ is: "response", id, ...outcome });
    const isLeftClosed = method === "changePassword" && outcome.failure && !MISTYPED.includes(outcome.failure.error);
    if (isLeftClosed || method === "erase") askForRestart();
    else if (method === "changePassword" || (method === "unlock" && !failure)) await beginGeneration();
  }

  /** @param {Producer} produce */
  #startDownload(produce) {
    this.#downloads.set(++this.#lastDownload, download(produce).getReader());
    return this.#lastDownload;
  }

  /** @type {Requests} */
  #requests = {
    async unlock(password) {
      await device.open(password);
      failure = undefined;
    },
    ping: async () => {},
    hasPassword: async () => device.hasPassword(),
    async changePassword(old, next) {
      isChangingKey = true;
      for (const tab of tabs.values()) tab.disconnect();
      await device.changePassword(old, next);
    },
    async erase() {
      await storage.askForErasure();
    },
    queueFile: async (details, bytes, preview) => device.queueFile(details, bytes, preview),
    importFiles: async (details, files) => device.importFiles(details, files),
    openFile: async (details) => this.#startDownload((onPiece) => device.fetchFile(details, onPiece)),
    openExport: async () => this.#startDownload((onPiece) => device.export(onPiece)),
    readFile: async (number) => {
      const { value } = (await this.#downloads.get(number)?.read()) ?? {};
      if (value === undefined) throw JSON.stringify({ error: "cancelled", message: "that download has ended" });
      return value;
    },
    closeFile: async (number) => {
      // Cancelling rejects with the failure that the tab has had already, if there was one.
      this.#downloads
        .get(number)
        ?.cancel()
        .catch(() => {});
      this.#downloads.delete(number);
    },
    readQrCode: async (width, rgba) => readQrCode(width, rgba),
  };
}

/** @typedef {(onPiece: (piece: Uint8Array) => Promise<void>) => Promise<string | void>} Producer */

/** The pieces, and then a string. The next piece is made only as the last is read. @param {Producer} produce */
function download(produce) {
  /** @type {TransformStream<Uint8Array | string, Uint8Array | string>} */
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  produce((piece) => writer.write(piece))
    .then(
      (summary) => writer.write(summary ?? ""),
      (thrown) => writer.abort(thrown),
    )
    // Writing fails if the reader has left, and then nobody needs to know.
    .catch(() => {});
  return readable;
}

/** Has every tab connect again. */
async function beginGeneration() {
  const id = crypto.randomUUID();
  const end = await hold(names.generation(id));
  endGeneration();
  generation = id;
  endGeneration = end;
  isChangingKey = false;
  for (const tab of tabs.values()) {
    tab.disconnect();
    tab.tellState();
  }
}

function askForRestart() {
  postMessage(/** @satisfies {ToOwner} */ ("restart"));
}

async function start() {
  try {
    storage = await openStorage(names);
    device = await storage.mount();
    await device.open();
  } catch (thrown) {
    failure = failureOf(thrown);
  }
  await beginGeneration();
  everyone.onmessage = (/** @type {MessageEvent<Announcement>} */ { data }) => {
    if (data.is !== "here") return;
    const tab = tabs.get(data.tab) ?? new Tab(data.tab);
    tabs.set(data.tab, tab);
    tab.tellState();
  };
  everyone.postMessage(/** @satisfies {Announcement} */ ({ is: "roll_call" }));
}

// A trap, as when memory runs out, leaves the module unusable. The owner hears of an uncaught error, and starts another.
addEventListener("unhandledrejection", ({ reason }) => reportError(reason));
start();
