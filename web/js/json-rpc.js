// A JSON-RPC 2.0 client with the types of rpc.d.ts, whose subscriptions outlast a broken connection.
// Moving its lines is left to the caller.

/** @import { Calls, Subscriptions } from "./rpc.js" */
import { Refusal } from "./refusal.js";

/**
 * @typedef {object} Subscription
 * @property {string} method
 * @property {any} params
 * @property {(value: any) => unknown} onValue
 * @property {(error: Refusal) => unknown} onFailure
 * @property {number} [id] Its name on the current connection.
 */

export class RpcClient {
  /** Those that are wanted. Each new connection starts them again. @type {Set<Subscription>} */
  #subscriptions = new Set();
  /** The calls that have no response yet, by id. @type {Map<number, PromiseWithResolvers<any>>} */
  #waiting = new Map();
  /** Null between connections. @type {((line: string) => void) | null} */
  #send = null;
  #lastId = 0;
  #brokenError;

  /** @param {() => Refusal} brokenError What a call fails with if the connection breaks. */
  constructor(brokenError) {
    this.#brokenError = brokenError;
  }

  /** @param {(line: string) => void} send */
  open(send) {
    this.#send = send;
    for (const subscription of this.#subscriptions) this.#start(subscription);
  }

  close() {
    this.#send = null;
    for (const subscription of this.#subscriptions) subscription.id = undefined;
    for (const { reject } of this.#waiting.values()) reject(this.#brokenError());
    this.#waiting.clear();
  }

  /** For when no connection will follow. @param {Refusal} error */
  failSubscriptions(error) {
    for (const subscription of this.#subscriptions) this.#fail(subscription, error);
  }

  /** @param {string} line A response or a notification. */
  take(line) {
    const { id, result, error, method, params } = JSON.parse(line);
    if (!method) {
      if (error) this.#waiting.get(id)?.reject(new Refusal(error.data));
      else this.#waiting.get(id)?.resolve(result);
      this.#waiting.delete(id);
      return;
    }
    const subscription = [...this.#subscriptions].find((it) => it.id === params.subscription);
    if (!subscription) return;
    if (method === "ended") return this.#fail(subscription, new Refusal(params.failure));
    // The next connection goes on from here, so that no event is lost between the two.
    if (subscription.method === "listen") subscription.params = { ...subscription.params, after: params.value.cursor };
    subscription.onValue(params.value);
  }

  /**
   * @template {keyof Calls} Method
   * @param {Method} method
   * @param {Calls[Method]["params"]} params
   * @returns {Promise<Calls[Method]["result"]>}
   */
  call(method, params) {
    return this.#request(method, params);
  }

  /**
   * Calls `onValue` with the view as it is now, and again at each change, until `life` ends.
   * @template {keyof Subscriptions} Method
   * @param {Method} method
   * @param {Subscriptions[Method]["params"]} params
   * @param {AbortSignal} life
   * @param {(value: Subscriptions[Method]["value"]) => unknown} onValue
   * @param {(error: Refusal) => unknown} onFailure No value follows a failure.
   */
  subscribe(method, params, life, onValue, onFailure) {
    if (life.aborted) return;
    /** @type {Subscription} */
    const subscription = { method, params, onValue, onFailure };
    this.#subscriptions.add(subscription);
    life.addEventListener("abort", () => {
      if (this.#subscriptions.delete(subscription)) this.#stop(subscription);
    });
    if (this.#send) this.#start(subscription);
  }

  /** @param {string} method @param {unknown} params @returns {Promise<any>} */
  async #request(method, params) {
    if (!this.#send) throw this.#brokenError();
    const id = ++this.#lastId;
    const response = Promise.withResolvers();
    this.#waiting.set(id, response);
    this.#send(json({ jsonrpc: "2.0", id, method, params }));
    return response.promise;
  }

  /** @param {Subscription} subscription */
  async #start(subscription) {
    const connection = this.#send;
    try {
      subscription.id = (await this.#request(subscription.method, subscription.params)).subscription;
      if (!this.#subscriptions.has(subscription)) this.#stop(subscription);
    } catch (error) {
      // If the connection broke, the next one starts it again.
      if (this.#send === connection) this.#fail(subscription, /** @type {Refusal} */ (error));
    }
  }

  /** @param {Subscription} subscription */
  #stop({ id }) {
    if (id !== undefined) this.#send?.(json({ jsonrpc: "2.0", method: "unsubscribe", params: { subscription: id } }));
  }

  /** @param {Subscription} subscription @param {Refusal} error */
  #fail(subscription, error) {
    if (this.#subscriptions.delete(subscription)) subscription.onFailure(error);
  }
}

/** Half of a surrogate pair is not text, and Rust would refuse the whole call. @param {unknown} value */
export const json = (value) => JSON.stringify(value, (_, it) => (typeof it === "string" ? it.toWellFormed() : it));
