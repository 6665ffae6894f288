// One tab's way to the device, whichever tab runs the worker. What the lines mean is left to the caller.

/** @import { Failure } from "../rpc.js" */
/** @import { Announcement, Exported, Requests, ToTab, ToWorker, WorkerState } from "./messages.js" */
import { isRefusal, Refusal, refusal } from "../refusal.js";
import { BUILD } from "./build.js";
import { hold, namesOf, released } from "./names.js";
import { takeTurnsAsOwner } from "./ownership.js";

const OTHER_VERSION = {
  error: "other_version",
  message: "another tab runs a different version of Heirloom; close or reload the other tabs, and then this one",
};
const CRASHED = {
  error: "crashed",
  message: "Heirloom keeps stopping, perhaps for lack of memory; close other tabs and apps, and reload",
};

export const interrupted = () =>
  refusal("interrupted", "the tab that ran Heirloom closed meanwhile; check whether that was done, and try again");

/** For a request whose outcome the next state shows. @param {unknown} error */
function unlessInterrupted(error) {
  if (!isRefusal(error, "interrupted")) throw error;
}

/**
 * @typedef {object} Listener
 * @property {(failure: Failure | undefined) => void} onState The device is open, or else why not.
 * @property {(line: string) => void} onLine
 * @property {() => void} onBreak Lines that were sent will get no answer, and subscriptions have ended.
 */

export class Link {
  #names;
  #listener;
  #id = crypto.randomUUID();
  #channel;
  #life = new AbortController();
  /** Null between workers. @type {WorkerState | null} */
  #state = null;
  /** Resolves with the next state. @type {PromiseWithResolvers<void>} */
  #nextState = Promise.withResolvers();
  /** Lines that wait for the device to open. @type {string[]} */
  #unsent = [];
  /** @type {Map<number, PromiseWithResolvers<any>>} */
  #waiting = new Map();
  #lastId = 0;

  /** @param {string} device @param {() => Worker} startWorker @param {Listener} listener */
  constructor(device, startWorker, listener) {
    this.#names = namesOf(device);
    this.#listener = listener;
    this.#channel = new BroadcastChannel(this.#names.tab(this.#id));
    this.#channel.onmessage = ({ data }) => this.#take(data);
    takeTurnsAsOwner(this.#names.owner, startWorker, this.#life.signal, () => listener.onState(CRASHED));
    this.#answerRollCalls();
  }

  close() {
    this.#life.abort();
    this.#channel.close();
    this.#break();
  }

  /** While the device is not open, the line waits. @param {string} line */
  send(line) {
    if (!this.#state || this.#state.failure) this.#unsent.push(line);
    else this.#post({ is: "line", generation: this.#state.generation, line });
  }

  /**
   * @template {keyof Requests} Method
   * @param {Method} method
   * @param {Parameters<Requests[Method]>} params
   * @returns {Promise<Awaited<ReturnType<Requests[Method]>>>}
   */
  async request(method, ...params) {
    const { generation } = await this.#currentState();
    const id = ++this.#lastId;
    const response = Promise.withResolvers();
    this.#waiting.set(id, response);
    this.#post({ is: "request", generation, id, method, params });
    return response.promise;
  }

  /** @param {string} password */
  async unlock(password) {
    const { generation } = await this.#currentState();
    await this.request("unlock", password).catch(unlessInterrupted);
    await this.#outlast(generation);
  }

  /** @param {string | undefined} old @param {string | undefined} next */
  async changePassword(old, next) {
    const { generation } = await this.#currentState();
    await this.request("changePassword", old, next).finally(() => this.#outlast(generation));
  }

  /** Deletes the device without opening it. */
  async erase() {
    const { generation } = await this.#currentState();
    await this.request("erase").catch(unlessInterrupted);
    await this.#outlast(generation);
  }

  /** The stream fails if the file turns out damaged, which shows only at its end. @param {string} details */
  async fetchFile(details) {
    return this.#stream(await this.request("openFile", details), () => {});
  }

  /** @param {(summary: Exported) => void} onEnd */
  async export(onEnd) {
    return this.#stream(await this.request("openExport"), (summary) => onEnd(JSON.parse(summary)));
  }

  /** @param {number} download @param {(summary: string) => void} onEnd */
  #stream(download, onEnd) {
    const { generation } = this.#state ?? {};
    const close = () => this.request("closeFile", download);
    /** @type {UnderlyingDefaultSource<Uint8Array<ArrayBuffer>>} */
    const source = {
      pull: async (controller) => {
        // Another worker may have given the same number to another download.
        if (!generation || generation !== this.#state?.generation) throw interrupted();
        const piece = await this.request("readFile", download);
        if (typeof piece !== "string") return controller.enqueue(/** @type {Uint8Array<ArrayBuffer>} */ (piece));
        onEnd(piece);
        controller.close();
        await close();
      },
      cancel: close,
    };
    return new ReadableStream(source);
  }

  async #currentState() {
    while (!this.#state && !this.#life.signal.aborted) await this.#nextState.promise;
    if (!this.#state) throw refusal("closed", "the connection to the device is closed; connect again");
    return this.#state;
  }

  /** Some requests end their generation, and a call made before the next one would be lost. @param {string} generation */
  async #outlast(generation) {
    while ((await this.#currentState()).generation === generation) await this.#nextState.promise;
  }

  async #answerRollCalls() {
    const release = await hold(this.#names.tab(this.#id));
    if (this.#life.signal.aborted) return release();
    const everyone = new BroadcastChannel(this.#names.device);
    const answer = () => everyone.postMessage(/** @satisfies {Announcement} */ ({ is: "here", tab: this.#id }));
    everyone.onmessage = (/** @type {MessageEvent<Announcement>} */ { data }) => data.is === "roll_call" && answer();
    answer();
    this.#life.signal.addEventListener("abort", () => {
      everyone.close();
      release();
    });
  }

  /** @param {ToWorker} message */
  #post(message) {
    this.#channel.postMessage(message);
  }

  /** @param {ToTab} message */
  #take(message) {
    if (message.is === "state") {
      this.#takeState(message.state);
    } else if (message.is === "line") {
      if (message.generation === this.#state?.generation) this.#listener.onLine(message.line);
    } else {
      const response = this.#waiting.get(message.id);
      this.#waiting.delete(message.id);
      if (message.failure) response?.reject(new Refusal(message.failure));
      else response?.resolve(message.result);
    }
  }

  /** @param {WorkerState} state */
  #takeState(state) {
    if (state.generation === this.#state?.generation) return;
    if (this.#state) this.#break();
    const failure = state.build === BUILD ? state.failure : OTHER_VERSION;
    this.#state = { ...state, failure };
    this.#nextState.resolve();
    this.#nextState = Promise.withResolvers();
    for (const line of this.#unsent.splice(0)) this.send(line);
    this.#listener.onState(failure);
    this.#noticeEnd(state.generation);
  }

  /** @param {string} generation */
  async #noticeEnd(generation) {
    await released(this.#names.generation(generation));
    if (generation === this.#state?.generation) this.#break();
  }

  #break() {
    this.#state = null;
    this.#unsent = [];
    this.#nextState.resolve();
    this.#nextState = Promise.withResolvers();
    for (const { reject } of this.#waiting.values()) reject(interrupted());
    this.#waiting.clear();
    this.#listener.onBreak();
  }
}
