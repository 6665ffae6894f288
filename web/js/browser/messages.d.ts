// What tabs and the worker say to each other. Each tab has a BroadcastChannel of its own, and all share one more.

import type { Failure } from "../rpc.js";

/** How things stand with the worker. `failure` is why the device is not open, such as `locked`. */
export interface WorkerState {
  /** Changes whenever connections must start again. */
  generation: string;
  build: string;
  failure?: Failure;
}

/** On the shared channel. A worker that starts calls the roll, and each tab answers with its id. */
export type Announcement = { is: "roll_call" } | { is: "here"; tab: string };

/** What a tab can ask of the worker, beside JSON-RPC. */
export interface Requests {
  ping(): Promise<void>;
  unlock(password: string): Promise<void>;
  hasPassword(): Promise<boolean>;
  changePassword(old: string | undefined, next: string | undefined): Promise<void>;
  erase(): Promise<void>;
  queueFile(details: string, bytes: Blob, preview: Uint8Array | undefined): Promise<string>;
  importFiles(details: string, files: Blob[]): Promise<string>;
  /** Starts a download, and returns its number. */
  openFile(details: string): Promise<number>;
  openExport(): Promise<number>;
  /** Its next piece. At its end comes a string: empty for a file, and for an export its summary. */
  readFile(download: number): Promise<Uint8Array | string>;
  closeFile(download: number): Promise<void>;
  readQrCode(width: number, rgba: Uint8Array): Promise<string | undefined>;
}

/** What an export holds. */
export interface Exported {
  chats: number;
  messages: number;
  files: number;
  files_lacking: number;
  /** False if older history has yet to reach this device. */
  complete: boolean;
}

export type ToWorker = { generation: string } & (
  { is: "line"; line: string } | { is: "request"; id: number; method: keyof Requests; params: unknown[] }
);

export type ToTab =
  | { is: "state"; state: WorkerState }
  | { is: "line"; generation: string; line: string }
  | { is: "response"; id: number; result?: unknown; failure?: Failure };

/** From the worker to the tab that runs it. */
export type ToOwner = "restart";
