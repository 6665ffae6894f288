// What `cli/src/app` sends and takes. It is private to this page, and changes with it.

export interface Refused {
  error: string;
  message: string;
  retry_after: number | null;
}

export interface Message {
  conversation: string;
  /** Null until the server has it. */
  seq: number | null;
  id: string;
  kind: "text" | "file" | "custom" | "deleted" | "event" | "unreadable";
  from: string | null;
  from_account: string | null;
  text: string | null;
  sent_at: string;
  accepted_at: string | null;
  /** When it was put back, if the server had lost it. */
  put_back_at: string | null;
  reply_to: number | null;
  starred: boolean;
  /** Null in a large group. */
  seen_by: string[] | null;
  unconfirmed: boolean;
  file?: Attachment;
  changes?: { change: string; name?: string; title?: string }[];
  /** Why it is unreadable. */
  meaning?: string;
  failure?: Refused;
  quote?: Message | null;
  highlights?: Highlights;
}

export type Sent = Message & { seq: number };
/** A message as the page last had it, or with no id only a place in its chat. A rollback changes sequences, and not ids. */
export type Shown = { seq: number; id?: string; from_account?: string | null };
export type Highlights = [start: number, end: number][];

export interface Attachment {
  name: string;
  safe_name: string;
  size: number;
  content_type: string;
  width: number | null;
  height: number | null;
  thumbnail: boolean;
}

export interface Chat {
  conversation: string;
  title: string;
  members: { name: string; account: string; role: "admin" | "member" }[];
  last_seq: number;
  unread: number;
  last: Message | null;
  group: boolean;
  member: boolean;
  muted: boolean;
}

export interface Tail {
  chat: string;
  /** The newest, and then those that the server does not have yet. */
  messages: Message[];
  typing: string[];
  /** Whether the device has no older ones. */
  whole: boolean;
}

export interface Account {
  name: string;
  id: string;
  device: string;
  server: string;
  private: boolean;
  unsaved_code: boolean;
}

export interface Standing {
  account: Account | null;
  /** The server that `up` runs, and the account on each of its devices. */
  local: { server: string; toured: boolean; names: (string | null)[] } | null;
  folder: string;
  connection: "connecting" | "online" | "offline" | "stopped";
  stopped: Refused | null;
  backfill: Backfill | null;
  notices: Notice[];
  revision: number;
  wiped: boolean;
}

export type Backfill =
  | { is: "running"; done: number; total: number }
  | { is: "done"; messages: number; damaged: Problem[] }
  | { is: "failed"; refusal: Refused };

export type Frame = { standing: Standing } | { inbox: Chat[] } | { tail: Tail } | { refusal: Refused };
export type Problem = { conversation: string | null; message: string };
export type Notice = { id: number; kind: string; message: string; at: string };
export type Device = { device: string; name: string; this: boolean; added_at: string; last_seen: string | null };
export type Doubted = Device & { unconfirmed: number; deleted: number };
export type Removal = {
  added_devices: Device[];
  added_members: [string, string][];
  deleted: number;
  choices: string[];
};
export type Outgoing = { chat: string; text: string; reply_to: Shown | null; force: boolean };
export type RecoveryChange = "new_code" | "remove_passphrase" | "delete_account" | { set_passphrase: string };
export type GroupChange =
  "leave" | { add: string[] } | { remove: string } | { promote: string } | { demote: string } | { rename: string };

export interface Contact {
  name: string;
  safety_number: string;
  verified: boolean;
  blocked: boolean;
  changed: boolean;
  new_safety_number: string | null;
}

export interface Recovery {
  code_since: string | null;
  passphrase_since: string | null;
  pending: { change: string; ready_at: string; this: boolean; needs_device: boolean }[];
  /** Why each method that was set does not work. */
  broken: string[];
  failed_tries: number;
}

type None = Record<string, never>;
type NewDevice = { server: string; device_name: string; allow_plain_http: boolean };
type At = { chat: string; message: Shown };
type Page = { messages: Sent[]; complete: boolean };
type Repair = { repair: string | null };

/** Each call's route and name, its arguments, and its answer. */
export interface Calls {
  "setup.ping": [None, null];
  "setup.sign_up": [NewDevice & { name: string; invite: string | null }, null];
  "setup.restore": [NewDevice & { name: string | null; secret: string; remove_others: boolean }, Repair];
  "setup.start_link": [NewDevice, { code: string; qr: string[] }];
  "setup.await_link": [None, null];
  "setup.logout": [None, null];
  "setup.wipe": [None, null];
  "setup.end_tour": [None, null];
  "account.devices": [None, { active: Device[]; doubted: Doubted[] }];
  "account.remove_device": [{ device: string }, Removal];
  "account.undelete": [{ device: string }, number];
  "account.unconfirmed": [{ device: string }, Sent[]];
  "account.vouch": [{ device: string; count: number }, null];
  "account.approval": [{ code: string; approve: boolean }, string];
  "account.sheet": [None, { code: string; qr: string[]; text: string; ready_at: string | null }];
  "account.sheet_was_kept": [{ code: string }, null];
  "account.recovery": [None, Recovery];
  "account.leaving": [None, { losses: string[]; has_way_back: boolean }];
  "account.check_recovery": [{ secret: string }, Repair];
  "account.change_recovery": [{ change: RecoveryChange; proof: string | null }, string | null];
  "account.cancel_recovery_changes": [None, null];
  "account.notices": [None, Notice[]];
  "account.dismiss_notices": [{ ids: number[] }, null];
  "account.dismiss_backfill": [None, null];
  "account.set_server": [{ url: string; allow_plain_http: boolean }, null];
  "account.verify": [None, Problem[]];
  "chats.history": [{ chat: string; before: Shown | null; limit: number }, Page];
  "chats.history_after": [{ chat: string; after: Shown; limit: number }, Page];
  "chats.locate": [At, number | null];
  "chats.search": [{ query: string; chat: string | null; limit: number }, Page];
  "chats.starred": [None, Sent[]];
  "chats.send": [Outgoing, null];
  "chats.retry": [{ id: string }, null];
  "chats.cancel": [{ id: string }, null];
  "chats.read": [At, null];
  "chats.typing": [{ chat: string }, null];
  "chats.mute": [{ chat: string; on: boolean }, null];
  "chats.star": [At & { on: boolean }, null];
  "chats.delete": [At & { for_everyone: boolean; proof: string | null }, null];
  "chats.report": [At & { reason: string }, null];
  "chats.seen_by": [At, string[]];
  "people.contacts": [None, Contact[]];
  "people.contact": [{ name: string }, Contact];
  "people.verify": [{ name: string; number: string }, Contact];
  "people.trust": [{ name: string }, Contact];
  "people.block": [{ name: string; on: boolean }, Contact];
  "people.create_group": [{ title: string; names: string[] }, Chat];
  "people.change_group": [{ chat: string; change: GroupChange }, Chat];
}

export type Child = Node | string | false | null | undefined | Child[];
export type Attributes = Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>;
type TagOf<S> = S extends `${infer Tag}.${string}` ? Tag : S;
export type ElementOf<S> = HTMLElementTagNameMap[TagOf<S> & keyof HTMLElementTagNameMap];
