// The page's own types, beside the generated ones.

import type { Chat, Failure, Hit, ShownMessage } from "./rpc.js";

export type * from "./rpc.js";

/** What a screen adds to a message is all optional, so the page treats every message alike. */
export type Message = ShownMessage;
export type Sent = Message & { seq: number };
export type { File as Attachment, Timeline as Tail } from "./rpc.js";
/** The page counts these in UTF-16 units, as its strings do. */
export type Highlights = Hit["highlights"];
export type Outgoing = import("./rpc.js").Calls["queue"]["params"];

export type ImportOptions = Omit<import("./rpc.js").Calls["import"]["params"], "path">;

/** Enough of a chat to show its title and its picture. One that has not begun has only the first two. */
export type ChatHeading = Pick<Chat, "group" | "title"> & Partial<Pick<Chat, "conversation" | "picture" | "request">>;

/** What a transport tells the page. */
export interface Peer {
  /** Called for each new connection. */
  onOpen(send: (line: string) => void): void;
  onLine(line: string): void;
  onClose(): void;
  /** Why the device cannot be reached, or null once it can. */
  onObstacle(failure: Failure | null): void;
}

export type Pieces = ReadableStream<Uint8Array<ArrayBuffer>>;

/** What only a device that lives in this browser can do. */
export interface BrowserDevice {
  /** The hash of the app's files. */
  build: string;
  /** Null if the browser allows no service worker. */
  registration: Promise<ServiceWorkerRegistration | null>;
  unlock(password: string): Promise<void>;
  /** Deletes the device without opening it. */
  erase(): Promise<void>;
  hasPassword(): Promise<boolean>;
  changePassword(old: string | undefined, next: string | undefined): Promise<void>;
  readQrCode(picture: ImageData): Promise<string | undefined>;
  /** A zip of the whole history. `onEnd` learns what it holds, just before the stream closes. */
  export(onEnd: (summary: import("./browser/messages.js").Exported) => void): Promise<Pieces>;
}

export type Child = Node | string | false | null | undefined | Child[];
export type Attributes = Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>;
type TagOf<S> = S extends `${infer Tag}.${string}` ? Tag : S;
export type ElementOf<S> = HTMLElementTagNameMap[TagOf<S> & keyof HTMLElementTagNameMap];
