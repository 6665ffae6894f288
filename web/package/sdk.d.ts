import type { Calls, Message, Queued, Subscriptions } from "../js/rpc.js";

export type * from "../js/rpc.js";

/** What every failed call rejects with. Its message says what to do next. */
export class Refusal extends Error {
  /** A code that never changes, such as `not_found`. */
  readonly code: string;
  /** How many seconds the server asks to wait. */
  readonly retryAfter?: number | null;
}

export interface ConnectOptions {
  /** Tells this origin's devices apart. Every tab that gives the same name shares one device. */
  name?: string;
  /** Asks the user for the device's password, if it has one. It is asked again after a wrong one. */
  askPassword?: (refusal: Refusal) => Promise<string>;
}

/** Opens this browser's device, which has no account until `sign_up`, `restore` or a link. */
export function connect(options?: ConnectOptions): Promise<Device>;

/** Parameters may be left out if none of them is required. */
type ParamsOf<Params> = Record<string, never> extends Params ? [params?: Params] : [params: Params];

export interface Device {
  call<Method extends keyof Calls>(
    method: Method,
    ...params: ParamsOf<Calls[Method]["params"]>
  ): Promise<Calls[Method]["result"]>;

  /**
   * Gives each value to `onValue`, until the function that it returns is called. It goes on when another tab takes the
   * device over. No value follows a failure, which is reported as an uncaught error unless `onFailure` takes it.
   */
  subscribe<Method extends keyof Subscriptions>(
    method: Method,
    params: Subscriptions[Method]["params"],
    onValue: (value: Subscriptions[Method]["value"]) => void,
    onFailure?: (refusal: Refusal) => void,
  ): () => void;

  /** Queues a file, with the message's text as its caption. A picture or video loses its metadata unless `original`. */
  queueFile(message: Calls["queue"]["params"], file: File, options?: { original?: boolean }): Promise<Queued>;

  /** A message's file, or its thumbnail. Damage shows only at the end, so use the bytes only if the stream closes. */
  fetchFile(message: Message, options?: { thumbnail?: boolean }): Promise<ReadableStream<Uint8Array>>;

  /** As the call `import`, for files that the user chose. `watch_import` follows it, and `stop_import` stops it. */
  importFiles(files: File[], options?: Omit<Calls["import"]["params"], "path">): Promise<Calls["import"]["result"]>;

  /** Sets, changes or removes the device's password. Leave out `old` if there is none, and `next` to have none. */
  changePassword(passwords: { old?: string; next?: string }): Promise<void>;

  /** Ends this connection. If this tab ran the device, another takes it over. */
  close(): void;
}

/** Deletes a device that does not open, as when its password is forgotten. The account stays as it is. */
export function erase(options?: Pick<ConnectOptions, "name">): Promise<void>;
