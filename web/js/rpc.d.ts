// Generated from the crate heirloom-rpc. docs/rpc.md says how to write it again.

/** A secret was accepted. */
export type Accepted = {
  /** The typo that was repaired in it, for the user to correct in their copy. */
  repair: string | null;
};

/** The account on this device. */
export type Account = {
  /** The account's name. */
  name: string;
  /** The account's id. */
  account: string;
  /** This device's id. */
  device: string;
  /** The server's address. */
  server: string;
  /** Whether the server is reached through TLS, or on this machine. */
  private: boolean;
  /** Whether the device holds a new recovery code that the user has yet to keep. */
  unsaved_code: boolean;
  /** Whether a recovery secret let this device in, so that earlier devices may be lost. */
  restored: boolean;
  /** Whether this is an heir's reader, which only reads. */
  reader: boolean;
  /** Whether the device holds share sheets that the user has yet to keep. */
  unsaved_sheets: boolean;
  /** The findings of the recovery check-up, for a reminder. */
  advice: Array<Advice>;
};

/** Someone whom a removed device added to a group. */
export type AddedMember = {
  /** The group. */
  conversation: string;
  /** Their name. */
  name: string;
};

/** A share that was found to be its set's own. */
export type AddedShare = {
  /** What its set is for. */
  role: ShareRole;
  /** Its number, from 1. */
  number: number;
  /** Whether the device had it already. */
  repeat: boolean;
  /** The typo that was repaired in it, for the user to correct in their copy. */
  repair: string | null;
};

/** One finding of the recovery check-up. */
export type Advice = {
  /** A code, such as `one_way_back`. */
  kind: string;
  /** What was found, and what to do. */
  message: string;
  /** Whether something that the user relies on would fail today. The rest are reminders. */
  urgent: boolean;
};

/** A new message that is worth an alert. */
export type Alert = {
  /** Its chat's title. */
  title: string;
  message: Message;
};

/** A device that was let in. */
export type Approved = {
  /** Its id. */
  device: string;
  /** What it calls itself. */
  name: string;
};

/** The fetching of older history. */
export type Backfill = {
  is: "running";
  /** How many rows it has fetched. */
  done: number;
  /** How many there are, or 0 until that is known. */
  total: number;
} | {
  is: "done";
} & RestoreReport | {
  is: "failed";
  /** Why. */
  failure: Failure;
};

/** A recovery method that does not work. */
export type BrokenMethod = {
  /** `code`, `passphrase`, `guardians` or `heir`. */
  method: string;
  /** Why, and what to do. */
  message: string;
};

/** A conversation, as the inbox shows it. */
export type Chat = {
  /** Its id. */
  conversation: string;
  /** A group's title, or the other person's name. */
  title: string;
  /** Its members, by name. */
  members: Array<Member>;
  /** The number of its newest row, listed or not. */
  last_seq: number;
  /** How many of the others' messages come after the read marker. */
  unread: number;
  /** Its newest message. */
  last: Message | null;
  /** Whether it is a group. */
  group: boolean;
  /** Whether this account is still in it. */
  member: boolean;
  /** Whether this account muted it. */
  muted: boolean;
  /** Whether it is a direct chat with someone whom this account has blocked. */
  blocked: boolean;
  /** How many of this device's messages to it are queued or have failed. */
  unsent: number;
  /** The oldest of those that has failed or, if none has, the newest. */
  unsent_preview: UnsentMessage | null;
  /** Who becomes a group's admin if this account leaves it, as its only admin. */
  next_admin: string | null;
  /** Whether a stranger began it, and this account has not accepted it. */
  request: boolean;
  /** Whether this account has put it away. */
  archived: boolean;
  /** Who began it or added this account, unless that is this account. */
  invited_by: string | null;
  /** Null if it is no group, or has no picture. The number changes with the picture. */
  picture: number | null;
  /** Whether an unread message mentions this account. */
  mentioned: boolean;
};

/** How far this device's claim has come. */
export type ClaimProgress = {
  /** The share that the call gave, if it gave one. */
  added: AddedShare | null;
  /** What comes next. */
  step: ClaimStep;
};

/** What comes next in a claim. */
export type ClaimStep = {
  is: "gathering";
  /** What to read out to each guardian. */
  link_code: string;
  /** Its QR code: rows of `1` for dark and `0` for light. */
  qr: Array<Secret>;
  /** How many good shares the device has. */
  have: number;
  /** How many it needs, from the first good share on. */
  needed: number | null;
  /** Sentences that name each guardian whose share is wrong, or who cannot help. */
  problems: Array<string>;
} | {
  is: "waiting";
  /** When to call again. */
  ready_at: Time;
} | {
  is: "restored";
};

/** Whether the server is there. */
export type Connection = "connecting" | "online" | "offline" | "stopped";

/** Someone whose name this account has pinned. */
export type Contact = {
  /** Their name. */
  name: string;
  /** Their account. */
  account: string;
  /** Sixty digits that both people see alike, unless someone is between them. */
  safety_number: string;
  /** Whether the user has compared that number. */
  verified: boolean;
  /** Whether the user has blocked them. */
  blocked: boolean;
  /** Whether the server shows another identity than the pinned one. */
  changed: boolean;
  /** The safety number of that other identity. */
  new_safety_number: string | null;
  /** This account's nickname for them, or else what they call themselves. */
  display_name: string | null;
  /** Whether an heir reads their account, and so all that is sent to them. */
  has_reader: boolean;
};

/** An app's own content. */
export type Custom = {
  /** The app's name for it. */
  type: string;
  /** Its bytes. */
  hex: string;
};

/** A device of this account. */
export type Device = {
  /** Its id. */
  device: string;
  /** What it called itself. */
  name: string;
  /** Whether it is the one asking. */
  this: boolean;
  /** When it was added. */
  added_at: Time;
  /** When the server last heard from it, to within five minutes. */
  last_seen: Time | null;
  /** Whether it is an heir's reader, which only reads. */
  reader: boolean;
};

/** The account's devices. */
export type Devices = {
  /** Those that can read, oldest first. */
  active: Array<Device>;
  /** Removed ones that have left something for the user to decide. */
  doubted: Array<DoubtedDevice>;
};

/** A removed device, and what it has left for the user to decide. */
export type DoubtedDevice = {
  /** Its id. */
  device: string;
  /** What it called itself. */
  name: string;
  /** Whether it is the one asking. */
  this: boolean;
  /** When it was added. */
  added_at: Time;
  /** When the server last heard from it, to within five minutes. */
  last_seen: Time | null;
  /** Whether it is an heir's reader, which only reads. */
  reader: boolean;
  /** How many of its messages are unconfirmed. */
  unconfirmed: number;
  /** How many messages it deleted for this account. */
  deleted: number;
};

/** A Web Push subscription. */
export type Endpoint = {
  url: string;
  /** Its public key, in hex. */
  p256dh: string;
  /** Its secret, in hex. */
  auth: Secret;
};

/** Something that happened. Store its `cursor` once it is handled. Later versions add events. */
export type Event = {
  event: "ready";
  cursor: string;
} | {
  event: "message";
  cursor: string;
  message: Message;
  alert: boolean;
} | {
  event: "deleted";
  cursor: string;
  message: Message;
} | {
  event: "edited";
  cursor: string;
  message: Message;
} | {
  event: "reacted";
  cursor: string;
  message: Message;
  by: string;
  emoji: string | null;
} | {
  event: "seen";
  cursor: string;
  conversation: string;
  by: string;
  seq: number;
} | {
  event: "typing";
  cursor: string;
  conversation: string;
  by: string;
} | {
  event: "security";
  cursor: string;
  kind: string;
  notice: string;
};

/** What went wrong, and what to do next. It never holds a secret. */
export type Failure = {
  /** A code that never changes, such as `not_found`. Later versions add codes. */
  error: string;
  /** For people. */
  message: string;
  /** How many seconds the server asks to wait. */
  retry_after?: number | null;
  /** When a secret that is still pending starts to work. */
  ready_at?: Time | null;
};

/** A file in a message, as its sender describes it. */
export type File = {
  /** Exactly as sent, so it is not safe as a path. */
  name: string;
  /** In bytes. */
  size: number;
  /** Such as `image/jpeg`. */
  content_type: string;
  /** A picture's width. */
  width: number | null;
  /** A picture's height. */
  height: number | null;
  /** Only in an export: where the file is in the chat's folder, or null if it was not fetched. */
  path?: string | null;
  /** Files that one author sent in a row under one number are an album. */
  album: number | null;
  /** How many milliseconds it lasts, if it is a voice note. */
  voice_ms: number | null;
};

/** Any file, pictures and videos, sound, or the other files. */
export type FileKind = "file" | "media" | "audio" | "document";

/** A change to a group. People are given by name. Each but leaving needs an admin. */
export type GroupChange = "leave" | {
  add: Array<string>;
} | {
  add_with_history: Array<string>;
} | {
  remove: Array<string>;
} | {
  promote: Array<string>;
} | {
  demote: Array<string>;
} | {
  rename: string;
};

/** One change to a group. */
export type GroupEvent = {
  /** `created`, `added`, `removed`, `left`, `account_deleted`, `promoted`, `demoted`, `renamed` or `shared_history`. */
  change: string;
  /** Whom it concerns. */
  name?: string | null;
  /** The new title. */
  title?: string | null;
};

/** An account that was given one of this account's shares. */
export type Guardian = {
  /** Their name. */
  name: string;
  /** `holds`, `unconfirmed`, `declined`, `cannot_open` or `gone`. */
  state: string;
  /** The same in words, which follow the name. */
  message: string;
  /** When one of their devices last said so. */
  answered_at: Time | null;
};

/** A share that this account holds for someone else. */
export type HeldShare = {
  /** Whose it is. */
  name: string;
  /** What its set is for. */
  role: ShareRole;
  /** When the set was made. */
  since: Time;
  /** How many shares start the wait. */
  needed: number;
  /** How many shares the set has. */
  count: number;
  /** Whether it opens on this device. */
  opens: boolean;
};

/** A part of a chat. */
export type History = {
  /** Oldest first. */
  messages: Array<ShownMessage>;
  /** False if some of this part has not been fetched yet, or something later, which may edit it. */
  complete: boolean;
};

/** A message that a search found. */
export type Hit = {
  /** Its chat. */
  conversation: string;
  /** Its number in the chat, or null until the server has it. A rollback can change it. */
  seq: number | null;
  /** With `from_account`, this names the message for good. */
  id: string;
  /** `text`, `file`, `custom`, `event`, `deleted` or `unreadable`. Later versions add kinds. */
  kind: string;
  /** Its author's name, or null if its signature does not hold. */
  from: string | null;
  /** Its author's account. */
  from_account: string | null;
  /** Its text or a file's caption, after its newest edit, or a custom message's fallback. */
  text: string | null;
  /** When it was written, by the sender's clock. */
  sent_at: Time;
  /** When the server took it, by the server's clock. */
  accepted_at: Time | null;
  /** When it was put back, if the server had lost it. */
  put_back_at: Time | null;
  /** The `seq` of the message that it answers. */
  reply_to: number | null;
  /** Whether this account starred it. */
  starred: boolean;
  /** The other members who have read it, or null in a large group. */
  seen_by: Array<string> | null;
  /** Whether its device was later removed, and nobody vouches for it. */
  unconfirmed: boolean;
  /** For the kind `file`. */
  file?: File | null;
  /** For the kind `event`. */
  changes?: Array<GroupEvent> | null;
  /** For the kind `unreadable`: a problem's code. */
  reason?: string | null;
  /** For the kind `custom`. */
  custom?: Custom | null;
  /** Whether this account wrote it. */
  mine: boolean;
  /** When it was last edited. */
  edited_at: Time | null;
  /** The most chosen comes first. */
  reactions: Array<Reaction>;
  /** This account's nickname for its author, or else what they call themselves. */
  from_display_name: string | null;
  /** Whether it is someone else's, and has `@` and this account's name in its text. */
  mentions_me: boolean;
  /** Whether its sender passed it on from elsewhere. */
  forwarded: boolean;
  /** Set if `from` imported it. `sent_at` and `accepted_at` are then its original time. */
  imported: Imported | null;
  /** Where each match starts and ends, in bytes of the text's UTF-8. */
  highlights: Array<[number, number]>;
  /** Whether its file has a preview. */
  has_thumbnail?: boolean | null;
  /** A name under which its file can be saved on any system. */
  safe_file_name?: string | null;
};

/** Whose device this is. */
export type Identity = {
  /** The account's name. */
  name: string;
  /** The account's id. */
  account: string;
  /** This device's id. */
  device: string;
  /** The server's address. */
  server: string;
};

/** How far an import has come, in messages. */
export type ImportProgress = {
  /** So far. */
  done: number;
  /** In all. It is 0 while the export is being read for the first time. */
  total: number;
};

/** Where a message came from, on the word of the account that imported and signed it. */
export type Imported = {
  /** `whatsapp`, `telegram`, `messenger` or `heirloom`. Later versions add sources. */
  source: string;
  /** Who wrote it, as the export names them. It can be any text, and is no account's name. */
  author: string;
  /** When it was written. Show this time. */
  at: Time;
  /** The name of a file that did not come along. It is empty if the export gave none. */
  lacking_file?: string | null;
  /** Whose words the author passed on. */
  forwarded_from?: string | null;
};

/** What became of one chat of an export. */
export type ImportedChat = {
  /** Its group. Null if it is damaged or has no messages, or is new in a dry run. */
  conversation: string | null;
  /** Its title in the export. */
  title: string;
  /** How many messages were added. */
  messages: number;
  /** How many files were added, to new messages or to those that lacked theirs. */
  files: number;
  /** How many new messages lack their file: the export has none, or it could not be cleaned. */
  files_lacking: number;
  /** How many things were left out. */
  skipped: number;
  /** The same for each reason. */
  skipped_because: Array<Skipped>;
  /** How many messages the group had already. */
  already_there: number;
  /** `whatsapp`, `telegram`, `messenger` or `heirloom`. */
  source: string;
  /** The export's authors, with whoever wrote most first. */
  authors: Array<string>;
  /** The one of them who is the user, if that is known. */
  me: string | null;
  /** The time of the export's first message. */
  first_at: Time | null;
  /** The time of its last. */
  last_at: Time | null;
  /** Why nothing of it was imported. */
  damage?: Failure | null;
};

/** What a logout or a wipe would cost. */
export type Leaving = {
  /** Sentences to show the user first. */
  losses: Array<string>;
  /** Whether a recovery code or passphrase works now. */
  has_way_back: boolean;
};

/** How many messages are wanted: 50 by default, and at most 1,000. */
export type Limit = number;

/** The one-time code that a new device shows. */
export type LinkCode = {
  /** The code. */
  code: Secret;
  /** Its QR code: rows of `1` for dark and `0` for light. */
  qr: Array<Secret>;
};

/** A server that runs in the same program as its devices. */
export type LocalServer = {
  /** Its address. */
  server: string;
  /** Whether the newcomer's tour is over. */
  toured: boolean;
  /** The account's name on each of the program's devices, or null for an empty one. */
  names: Array<string | null>;
};

/** Someone in a chat. */
export type Member = {
  /** Their name. */
  name: string;
  /** Their account. */
  account: string;
  /** `admin` or `member`. */
  role: string;
  /** This account's nickname for them, or else what they call themselves. */
  display_name: string | null;
};

/** One line of a chat. */
export type Message = {
  /** Its chat. */
  conversation: string;
  /** Its number in the chat, or null until the server has it. A rollback can change it. */
  seq: number | null;
  /** With `from_account`, this names the message for good. */
  id: string;
  /** `text`, `file`, `custom`, `event`, `deleted` or `unreadable`. Later versions add kinds. */
  kind: string;
  /** Its author's name, or null if its signature does not hold. */
  from: string | null;
  /** Its author's account. */
  from_account: string | null;
  /** Its text or a file's caption, after its newest edit, or a custom message's fallback. */
  text: string | null;
  /** When it was written, by the sender's clock. */
  sent_at: Time;
  /** When the server took it, by the server's clock. */
  accepted_at: Time | null;
  /** When it was put back, if the server had lost it. */
  put_back_at: Time | null;
  /** The `seq` of the message that it answers. */
  reply_to: number | null;
  /** Whether this account starred it. */
  starred: boolean;
  /** The other members who have read it, or null in a large group. */
  seen_by: Array<string> | null;
  /** Whether its device was later removed, and nobody vouches for it. */
  unconfirmed: boolean;
  /** For the kind `file`. */
  file?: File | null;
  /** For the kind `event`. */
  changes?: Array<GroupEvent> | null;
  /** For the kind `unreadable`: a problem's code. */
  reason?: string | null;
  /** For the kind `custom`. */
  custom?: Custom | null;
  /** Whether this account wrote it. */
  mine: boolean;
  /** When it was last edited. */
  edited_at: Time | null;
  /** The most chosen comes first. */
  reactions: Array<Reaction>;
  /** This account's nickname for its author, or else what they call themselves. */
  from_display_name: string | null;
  /** Whether it is someone else's, and has `@` and this account's name in its text. */
  mentions_me: boolean;
  /** Whether its sender passed it on from elsewhere. */
  forwarded: boolean;
  /** Set if `from` imported it. `sent_at` and `accepted_at` are then its original time. */
  imported: Imported | null;
};

/** Names a message for good. Other fields are ignored, so a whole message will do. */
export type MessageRef = {
  /** The message's `id`. */
  id: string;
  /** The message's `from_account`. Authors choose their ids, so an id alone is not enough. */
  from_account: string | null;
};

/** A direct chat that does not exist yet, because no message to it has been sent. */
export type NewChat = {
  /** The other person's name. */
  name: string;
  /** How many messages to them are queued or have failed. */
  unsent: number;
  /** The oldest of those that has failed or, if none has, the newest. */
  unsent_preview: UnsentMessage;
};

/** A set with a share for each guardian and for each sheet. Show the user `share_costs` first. */
export type NewShareSet = {
  role: ShareRole;
  /** How many shares start the wait. */
  needed: number;
  /** The names of the accounts that get a share. */
  guardians?: Array<string>;
  /** How many shares to print. `share_sheets` then has them. */
  sheets?: number;
  /** By default the server's recovery delay, and four times that for an heir. */
  wait_seconds?: number | null;
};

/** Something that the account's owner should know. */
export type Notice = {
  /** A code, such as `device_added`. */
  kind: string;
  /** What happened, and what to do. */
  message: string;
  /** When this device learned of it. */
  at: Time;
};

/** A notice that is still true, and that the user has not dismissed. */
export type OpenNotice = {
  /** A code, such as `device_added`. */
  kind: string;
  /** What happened, and what to do. */
  message: string;
  /** When this device learned of it. */
  at: Time;
  /** Names it in `dismiss_notices`. */
  id: number;
};

/** The claim that this device makes. Give these to `claim` to go on with it. */
export type OwnClaim = {
  /** The server's address. */
  server: string;
  /** The account's name. */
  name: string;
  /** Which set the shares are of. */
  role: ShareRole;
  /** What the account's other devices will call this one. */
  device_name: string;
};

/** A change of recovery that waits. */
export type PendingChange = {
  /** The device that asked. */
  device: string;
  /** What it asked for, such as "replace the recovery code". */
  change: string;
  /** When the wait ends. */
  ready_at: Time;
  /** Whether it happens only if that device is online after the wait. */
  needs_device: boolean;
};

/** Someone has shown enough of this account's shares, and waits to be let in. */
export type PendingClaim = {
  /** Which set the shares are of. */
  role: ShareRole;
  /** The device or reader that would be let in. */
  device: string;
  /** The link code that it shows. */
  link_code: string;
  /** When the wait ends. */
  ready_at: Time;
};

/** What others learn of the user. */
export type Privacy = {
  /** Whether this account's reading and typing are kept from others. */
  hides_activity: boolean;
};

/** Something damaged or withheld. */
export type Problem = {
  /** A code, such as `altered`. */
  problem: string;
  /** Its chat, or null if it concerns the account. */
  conversation: string | null;
  /** Its first row, or null if it concerns the whole. */
  seq: number | null;
  /** Its last row. */
  through: number | null;
  /** For people. */
  message: string;
};

/** Someone who has a display name, a nickname or a picture. */
export type Profile = {
  /** Their account's name. Show this wherever the user decides whom to trust. */
  name: string;
  /** Their account. */
  account: string;
  /** What they call themselves. */
  display_name: string | null;
  /** What the user calls them. */
  nickname: string | null;
  /** What to call them in a chat. It has their account's name too if someone else goes by it. */
  label: string;
  /** Null if they have no picture. The number changes when it may have. */
  picture: number | null;
};

/** The device has a message, durably, and sends it when it can. */
export type Queued = {
  /** The message's id. */
  id: string;
};

/** One emoji on a message. */
export type Reaction = {
  /** The emoji. */
  emoji: string;
  /** The names of those who chose it. */
  by: Array<string>;
  /** True if it came with an imported message. Its names are then claims, and no accounts'. */
  imported?: boolean | null;
  /** If it is imported: how many chose it, who may be more than are named. */
  count?: number | null;
};

/** The server has a message, durably. */
export type Receipt = {
  /** Its chat. */
  conversation: string;
  /** Its number there. */
  seq: number;
  /** Its id. */
  id: string;
};

/** A change that a stolen device must not be able to make at once. */
export type RecoveryChange = "new_code" | "remove_passphrase" | "delete_account" | {
  set_passphrase: Secret;
} | {
  set_shares: NewShareSet;
} | {
  remove_shares: ShareRole;
};

/** Whether a change of recovery holds yet. */
export type RecoveryOutcome = {
  /** `done` or `pending`. */
  status: string;
  /** When the wait ends, if it is pending. */
  ready_at: Time | null;
};

/** How the account can be recovered. */
export type RecoveryStatus = {
  /** Whether a recovery code works. */
  code: boolean;
  /** When it was made. */
  code_since: Time | null;
  /** Whether a passphrase works. */
  passphrase: boolean;
  /** When it was set. */
  passphrase_since: Time | null;
  /** The changes that are waiting. */
  pending: Array<PendingChange>;
  /** The methods that were set, and would not restore the account now. */
  broken: Array<BrokenMethod>;
  /** How many wrong passphrases were tried, over the account's life. */
  failed_tries: number;
  /** When the code was last checked, on any device. */
  code_tried_at: Time | null;
  /** When the passphrase was last checked, on any device. */
  passphrase_tried_at: Time | null;
  /** The guardians, unless there are none or their set is broken. */
  guardians: ShareSet | null;
  /** The heir, unless there is none or that set is broken. */
  heir: ShareSet | null;
  /** Those who wait to be let in with shares. */
  claims: Array<PendingClaim>;
  /** What to do next, the urgent first. */
  advice: Array<Advice>;
};

/** A removal, with the settings that the user should look over. */
export type RemovalReview = {
  /** Its id. */
  device: string;
  /** Its name. */
  name: string;
  /** The devices that it added, and that are still active. */
  added_devices: Array<Device>;
  /** The people whom it added to groups, and who are still there. */
  added_members: Array<AddedMember>;
  /** How many of its messages are now unconfirmed. */
  unconfirmed: number;
  /** The ids of the devices that are gone. */
  removed: Array<string>;
  /** How many messages it deleted for this account. */
  deleted: number;
  /** What was verified, trusted, blocked or muted on other devices, as sentences. */
  choices: Array<string>;
};

/** What a restore verified, and what it could not. */
export type RestoreReport = {
  /** How many messages the device now has. */
  messages: number;
  /** What was damaged or withheld. The rest is restored. */
  damaged: Array<Problem>;
};

/** What the user has typed in a chat, and not sent. */
export type SavedDraft = {
  /** Exactly as it was saved. */
  text: string;
  /** The message that it answers, if that is still in the chat. */
  reply_to: Message | null;
};

export type Schema = Record<string, unknown> | boolean;

/** What a search found. */
export type SearchResults = {
  /** Newest first. */
  messages: Array<Hit>;
  /** False while history is still arriving. */
  complete: boolean;
};

/** A recovery code, a passphrase, a link code or an invite. Keep it out of logs. */
export type Secret = string;

/** What a set of shares is for. */
export type ShareRole = "guardians" | "heir";

/** One of this account's sets. */
export type ShareSet = {
  /** When it was made. */
  since: Time;
  /** How many shares start the wait. */
  needed: number;
  /** The accounts that were given a share. */
  guardians: Array<Guardian>;
  /** How many shares were printed. */
  sheets: number;
  /** How long a claim waits. */
  wait_seconds: number;
  /** When one of its sheets was last checked. */
  tried_at: Time | null;
  /** Whether enough shares are on sheets, or with guardians who have confirmed them. */
  enough: boolean;
};

/** A share to print. */
export type ShareSheet = {
  /** What its set is for. */
  role: ShareRole;
  /** Its number, from 1. */
  number: number;
  /** How many shares the set has. */
  count: number;
  /** When the set was made. */
  since: Time;
  /** The share. */
  share: Secret;
  /** Its QR code: rows of `1` for dark and `0` for light. */
  qr: Array<Secret>;
  /** The sheet's heading. */
  title: string;
  /** What it can and cannot do. */
  paragraphs: Array<string>;
  /** The whole sheet, to save or print. */
  text: Secret;
};

/** A new recovery code, for the user to keep. */
export type Sheet = {
  /** The code. */
  code: Secret;
  /** Its QR code: rows of `1` for dark and `0` for light. */
  qr: Array<Secret>;
  /** The whole sheet, to save or print. */
  text: Secret;
  /** When the code starts to work, or null if it works already. */
  ready_at: Time | null;
};

/** A message, with what a screen needs to draw it. */
export type ShownMessage = {
  /** Its chat. */
  conversation: string;
  /** Its number in the chat, or null until the server has it. A rollback can change it. */
  seq: number | null;
  /** With `from_account`, this names the message for good. */
  id: string;
  /** `text`, `file`, `custom`, `event`, `deleted` or `unreadable`. Later versions add kinds. */
  kind: string;
  /** Its author's name, or null if its signature does not hold. */
  from: string | null;
  /** Its author's account. */
  from_account: string | null;
  /** Its text or a file's caption, after its newest edit, or a custom message's fallback. */
  text: string | null;
  /** When it was written, by the sender's clock. */
  sent_at: Time;
  /** When the server took it, by the server's clock. */
  accepted_at: Time | null;
  /** When it was put back, if the server had lost it. */
  put_back_at: Time | null;
  /** The `seq` of the message that it answers. */
  reply_to: number | null;
  /** Whether this account starred it. */
  starred: boolean;
  /** The other members who have read it, or null in a large group. */
  seen_by: Array<string> | null;
  /** Whether its device was later removed, and nobody vouches for it. */
  unconfirmed: boolean;
  /** For the kind `file`. */
  file?: File | null;
  /** For the kind `event`. */
  changes?: Array<GroupEvent> | null;
  /** For the kind `unreadable`: a problem's code. */
  reason?: string | null;
  /** For the kind `custom`. */
  custom?: Custom | null;
  /** Whether this account wrote it. */
  mine: boolean;
  /** When it was last edited. */
  edited_at: Time | null;
  /** The most chosen comes first. */
  reactions: Array<Reaction>;
  /** This account's nickname for its author, or else what they call themselves. */
  from_display_name: string | null;
  /** Whether it is someone else's, and has `@` and this account's name in its text. */
  mentions_me: boolean;
  /** Whether its sender passed it on from elsewhere. */
  forwarded: boolean;
  /** Set if `from` imported it. `sent_at` and `accepted_at` are then its original time. */
  imported: Imported | null;
  /** The message that it answers, if that is on this device. */
  quote?: Message | null;
  /** Why it was not sent. It stays in the outbox until it is retried or cancelled. */
  failure?: Failure | null;
  /** Why it is unreadable, as a sentence. */
  meaning?: string | null;
  /** Whether its file has a preview. */
  has_thumbnail?: boolean | null;
  /** A name under which its file can be saved on any system. */
  safe_file_name?: string | null;
  /** Where each web address starts and ends, in bytes of the text's UTF-8. */
  links?: Array<[number, number]> | null;
  /** Whether its deletion for everyone waits in the outbox. */
  being_deleted?: boolean | null;
  /** Set if `text` is that of an edit which the server does not have yet. */
  unsent_edit?: UnsentEdit | null;
};

/** Things that an import left out for one reason. */
export type Skipped = {
  /** `notice`, `deleted`, `empty`, `unreadable` or `contains_recovery_code`. */
  reason: string;
  /** How many. */
  count: number;
};

/** How things stand with this device. */
export type Standing = {
  /** Null until the device is set up. */
  account: Account | null;
  /** The server that runs in the same program, as under `heirloom up`. */
  local: LocalServer | null;
  /** Where the device is stored. */
  location: string;
  /** Whether the server is there. */
  connection: Connection;
  /** Why the connection has stopped. */
  stopped: Failure | null;
  /** The fetching of older history, as after a restore. */
  backfill: Backfill | null;
  /** Oldest first. */
  notices: Array<OpenNotice>;
  /** Whether this program has deleted an earlier device here. */
  wiped: boolean;
  /** The typo in the code that restored this device, until `dismiss_repair`. */
  repair: string | null;
  /** The restore with shares that is under way, while there is no account. */
  claim: OwnClaim | null;
  /** The most recent chats, while `restore` is still fetching the rest of the inbox. */
  first_screen: Array<Chat>;
};

/** A part of a chat that is being watched. */
export type Stretch = {
  /** Oldest first. */
  messages: Array<ShownMessage>;
  /** Whether the device has a message before these. */
  has_older: boolean;
};

/** The result of a call that starts a subscription. */
export type Subscribed = {
  /** Names the subscription in its notifications, and in `unsubscribe`. */
  subscription: number;
};

/** What a sync did. */
export type Synced = {
  /** How many log entries it fetched. */
  entries: number;
  /** Where the device now stands in the log. */
  cursor: string;
};

/** A time in RFC 3339, in UTC and to the microsecond. */
export type Time = string;

/** The end of a chat. */
export type Timeline = {
  /** The newest messages, oldest first, and then those that the server does not have yet. */
  messages: Array<ShownMessage>;
  /** The names of those who are typing. */
  typing: Array<string>;
  /** Whether the device has no older messages. */
  whole: boolean;
  /** The `seq` of the first unread message, however old. During a restore it may be that of a row which has yet to be fetched. */
  first_unread: number | null;
};

/** What an undeletion brought back. */
export type Undeleted = {
  /** How many messages. */
  messages: number;
};

/** An edit that is still in this device's outbox. */
export type UnsentEdit = {
  /** For `retry` and `cancel`. */
  id: string;
  /** Why it was not sent, unless it only waits. */
  failure?: Failure | null;
};

/** A message in the outbox. */
export type UnsentMessage = {
  /** Its chat. */
  conversation: string;
  /** Its number in the chat, or null until the server has it. A rollback can change it. */
  seq: number | null;
  /** With `from_account`, this names the message for good. */
  id: string;
  /** `text`, `file`, `custom`, `event`, `deleted` or `unreadable`. Later versions add kinds. */
  kind: string;
  /** Its author's name, or null if its signature does not hold. */
  from: string | null;
  /** Its author's account. */
  from_account: string | null;
  /** Its text or a file's caption, after its newest edit, or a custom message's fallback. */
  text: string | null;
  /** When it was written, by the sender's clock. */
  sent_at: Time;
  /** When the server took it, by the server's clock. */
  accepted_at: Time | null;
  /** When it was put back, if the server had lost it. */
  put_back_at: Time | null;
  /** The `seq` of the message that it answers. */
  reply_to: number | null;
  /** Whether this account starred it. */
  starred: boolean;
  /** The other members who have read it, or null in a large group. */
  seen_by: Array<string> | null;
  /** Whether its device was later removed, and nobody vouches for it. */
  unconfirmed: boolean;
  /** For the kind `file`. */
  file?: File | null;
  /** For the kind `event`. */
  changes?: Array<GroupEvent> | null;
  /** For the kind `unreadable`: a problem's code. */
  reason?: string | null;
  /** For the kind `custom`. */
  custom?: Custom | null;
  /** Whether this account wrote it. */
  mine: boolean;
  /** When it was last edited. */
  edited_at: Time | null;
  /** The most chosen comes first. */
  reactions: Array<Reaction>;
  /** This account's nickname for its author, or else what they call themselves. */
  from_display_name: string | null;
  /** Whether it is someone else's, and has `@` and this account's name in its text. */
  mentions_me: boolean;
  /** Whether its sender passed it on from elsewhere. */
  forwarded: boolean;
  /** Set if `from` imported it. `sent_at` and `accepted_at` are then its original time. */
  imported: Imported | null;
  /** Why it failed, or null while it only waits. */
  failure: string | null;
};

/** How much room the account's files take on the server. */
export type Usage = {
  /** The sealed size of what it has sent, and not deleted for everyone. */
  used_bytes: number;
  /** A file that would take it past this is refused. */
  quota_bytes: number;
};

/** What the server's copy of one chat proves. */
export type Verification = {
  /** The chat, or null for the account itself. */
  conversation: string | null;
  /** Every row up to this one is there, signed and in order. */
  verified_through: number;
  /** What is missing, altered or withheld. */
  problems: Array<Problem>;
};

/** What a message said at one time. */
export type Version = {
  /** The text, or a file's caption. */
  text: string;
  /** When the server took it. */
  at: Time;
};

export interface Calls {
  /** Returns the OpenRPC document. */
  "rpc.discover": {
    params: Record<string, never>;
    result: Record<string, unknown>;
  };
  /** Draws a text as rows of 0 and 1. One that is too long has no rows. */
  "qr_code": {
    params: {
      text: string;
    };
    result: Array<Secret>;
  };
  /** Ends a subscription, and returns whether it was running. */
  "unsubscribe": {
    params: {
      subscription: number;
    };
    result: boolean;
  };
  /** Says whose device this is. */
  "whoami": {
    params: Record<string, never>;
    result: Identity;
  };
  /** Says how things stand with the device. It needs no account. */
  "standing": {
    params: Record<string, never>;
    result: Standing;
  };
  /** Catches up with the server, sends what is queued, and finishes a restore. */
  "sync": {
    params: Record<string, never>;
    result: Synced;
  };
  /** Fetches chats afresh, and checks every signature. */
  "verify": {
    params: {
      /** One chat. By default, all of them. */
      chat?: string | null;
    };
    result: Array<Verification>;
  };
  /** Asks the server how much room the account's files take, and how much it has. */
  "usage": {
    params: Record<string, never>;
    result: Usage;
  };
  /** Lists every security notice, oldest first. */
  "notices": {
    params: Record<string, never>;
    result: Array<Notice>;
  };
  /** Takes notices out of the standing. */
  "dismiss_notices": {
    params: {
      ids: Array<number>;
    };
    result: null;
  };
  /** Takes a backfill that is over out of the standing. */
  "dismiss_backfill": {
    params: Record<string, never>;
    result: null;
  };
  /** Takes a repaired typo out of the standing. */
  "dismiss_repair": {
    params: Record<string, never>;
    result: null;
  };
  /** Ends the newcomer's tour of a local server. */
  "end_tour": {
    params: Record<string, never>;
    result: null;
  };
  /** Makes an account. Show the user its `sheet` next. */
  "sign_up": {
    params: {
      /** What the account's other devices call this one. */
      device_name: string;
      name: string;
      server: string;
      /** Accepts an `http://` address beyond this machine. */
      allow_plain_http?: boolean;
      /** After `unfinished_sign_up`, discards the set-up that was cut short. A finished one stays. */
      discard_unfinished?: boolean;
      invite?: Secret | null;
    };
    result: Identity;
  };
  /** Gets an account back. Older history then arrives in the background. */
  "restore": {
    params: {
      device_name: string;
      /** The recovery code or, with `name`, the passphrase. */
      secret: Secret;
      server: string;
      allow_plain_http?: boolean;
      /** As for `sign_up`. */
      discard_unfinished?: boolean;
      name?: string | null;
      /** Takes the account back from a thief: every other device and recovery method goes. */
      remove_others?: boolean;
    };
    result: Accepted;
  };
  /** Returns a code for another device of the account to approve. */
  "start_link": {
    params: {
      device_name: string;
      server: string;
      allow_plain_http?: boolean;
      /** As for `sign_up`. */
      discard_unfinished?: boolean;
    };
    result: LinkCode;
  };
  /** Waits for that approval, for up to ten minutes. */
  "await_link": {
    params: Record<string, never>;
    result: Identity;
  };
  /** Stops waiting for that approval. */
  "cancel_link": {
    params: Record<string, never>;
    result: null;
  };
  /** Moves to a new address of the same server. */
  "set_server": {
    params: {
      url: string;
      allow_plain_http?: boolean;
    };
    result: null;
  };
  /** Says what a logout or a wipe would cost. */
  "leaving": {
    params: Record<string, never>;
    result: Leaving;
  };
  /** Removes this device from its account, and deletes its data. */
  "logout": {
    params: Record<string, never>;
    result: null;
  };
  /** Deletes this device's data, and tells nobody. */
  "wipe": {
    params: Record<string, never>;
    result: null;
  };
  /** Lists the account's devices. */
  "devices": {
    params: Record<string, never>;
    result: Devices;
  };
  /** Returns the name of the device that shows a link code. */
  "inspect_link": {
    params: {
      /** The link code that the new device shows. */
      code: Secret;
    };
    result: string;
  };
  /** Lets that device in. It will read all history. */
  "approve_link": {
    params: {
      /** The link code that the new device shows. */
      code: Secret;
    };
    result: Approved;
  };
  /** Cuts another device off, and changes the keys that it knew. */
  "remove_device": {
    params: {
      device: string;
    };
    result: RemovalReview;
  };
  /** Brings back what a removed device deleted for this account. */
  "undelete": {
    params: {
      device: string;
    };
    result: Undeleted;
  };
  /** Lists a removed device's messages that nobody vouches for. */
  "unconfirmed": {
    params: {
      device: string;
    };
    result: Array<Message>;
  };
  /** Confirms all of those messages as the user's own. */
  "vouch": {
    params: {
      /** How many messages the user was shown. If there are more or fewer by now, the call fails. */
      count: number;
      device: string;
    };
    result: null;
  };
  /** Says how the account can be recovered. */
  "recovery_status": {
    params: Record<string, never>;
    result: RecoveryStatus;
  };
  /** Returns the new recovery code, for as long as the device holds it. */
  "sheet": {
    params: Record<string, never>;
    result: Sheet;
  };
  /** Checks the user's copy of that code. The device then forgets it. */
  "confirm_sheet": {
    params: {
      /** The user's copy of the code. */
      code: Secret;
    };
    result: null;
  };
  /** Succeeds if a secret would restore the account now. */
  "check_recovery": {
    params: {
      /** The recovery code or the passphrase. */
      secret: Secret;
    };
    result: Accepted;
  };
  /** Changes a recovery method, or deletes the account. */
  "change_recovery": {
    params: {
      change: RecoveryChange;
      /** The current code or passphrase. Without it, the change waits. */
      proof?: Secret | null;
    };
    result: RecoveryOutcome;
  };
  /** Cancels every claim, and every pending change of recovery. */
  "cancel_recovery_changes": {
    params: Record<string, never>;
    result: null;
  };
  /** Returns what the user must hear before `change_recovery` makes a set. */
  "share_costs": {
    params: {
      needed: number;
      role: ShareRole;
    };
    result: Array<string>;
  };
  /** Returns the shares to print, for as long as the device holds them. */
  "share_sheets": {
    params: Record<string, never>;
    result: Array<ShareSheet>;
  };
  /** Has the device forget those shares, once the user has kept them. */
  "confirm_share_sheets": {
    params: Record<string, never>;
    result: null;
  };
  /** Succeeds if a sheet is of a set that works now. It starts no wait. */
  "check_share": {
    params: {
      /** The share, or its whole sheet. */
      share: Secret;
    };
    result: AddedShare;
  };
  /** Lists the shares that this account holds for others. */
  "held_shares": {
    params: Record<string, never>;
    result: Array<HeldShare>;
  };
  /** Gives up the shares that this account holds for someone, who is told. */
  "decline_shares": {
    params: {
      /** Whose shares. */
      name: string;
    };
    result: null;
  };
  /** Checks a new device's link code, and returns what to tell the guardian first. */
  "inspect_claim": {
    params: {
      /** The link code that it shows. */
      code: Secret;
      /** Whose share the new device asks for. */
      name: string;
    };
    result: Array<string>;
  };
  /** Gives this account's share to that device. */
  "approve_claim": {
    params: {
      /** The link code that it shows. */
      code: Secret;
      /** Whose share the new device asks for. */
      name: string;
    };
    result: null;
  };
  /** Takes the next step of a restore through guardians, or as an heir. It needs no account. */
  "claim": {
    params: {
      device_name: string;
      /** The account's name. */
      name: string;
      role: ShareRole;
      server: string;
      allow_plain_http?: boolean;
      /** As for `sign_up`. */
      discard_unfinished?: boolean;
      /** Through guardians, in the call that restores: every other device and recovery method goes. */
      remove_others?: boolean;
      /** A share to add, or its whole sheet. The device keeps those that it was given before. */
      share?: Secret | null;
    };
    result: ClaimProgress;
  };
  /** Lists the chats, most recently active first, requests and archived ones too. */
  "inbox": {
    params: Record<string, never>;
    result: Array<Chat>;
  };
  /** Lists the direct chats whose first message is queued or has failed. */
  "new_chats": {
    params: Record<string, never>;
    result: Array<NewChat>;
  };
  /** Returns a chat's first unread message, and fetches it if need be. */
  "first_unread": {
    params: {
      /** A conversation's id, `@name`, or a group's title. */
      chat: string;
    };
    result: Message | null;
  };
  /** Returns what was typed in a chat, and not sent. */
  "saved_draft": {
    params: {
      /** A conversation's id, `@name`, or a group's title. */
      chat: string;
    };
    result: SavedDraft | null;
  };
  /** Stores what is typed in a chat, on this device alone. */
  "save_draft": {
    params: {
      chat: string;
      /** With no text and no `reply_to`, the draft is removed. */
      text: string;
      reply_to?: MessageRef | null;
    };
    result: null;
  };
  /** Reads a chat backwards. */
  "history": {
    params: {
      chat: string;
      /** By default, the part ends with the chat's newest message. */
      before?: MessageRef | null;
      limit?: Limit;
      /** Reads only what the device has, and never waits for the server. */
      offline?: boolean;
    };
    result: History;
  };
  /** Reads a chat forwards. */
  "history_after": {
    params: {
      chat: string;
      /** By default, the part starts with the chat's first message. */
      after?: MessageRef | null;
      limit?: Limit;
      /** Reads only what the device has, and never waits for the server. */
      offline?: boolean;
    };
    result: History;
  };
  /** Returns one message, as it is now. */
  "message": {
    params: {
      chat: string;
      message: MessageRef;
    };
    result: ShownMessage;
  };
  /** Returns the message that this one answers, and fetches it if need be. */
  "quoted_message": {
    params: {
      chat: string;
      message: MessageRef;
    };
    result: ShownMessage;
  };
  /** Returns a chat's first message from a time on, or else its newest. */
  "message_at": {
    params: {
      chat: string;
      time: Time;
    };
    result: Message | null;
  };
  /** Lists what a message said when it was sent, and after each edit. */
  "versions": {
    params: {
      chat: string;
      message: MessageRef;
    };
    result: Array<Version>;
  };
  /** Searches what the device has. */
  "search": {
    params: {
      /** A message matches if it contains every word. Case, width and accents do not matter. It may be empty if the search is narrowed in another way. */
      query: string;
      /** Only from this time on. */
      after?: Time | null;
      /** Only earlier than this. For the next page, give the last hit's `accepted_at`. */
      before?: Time | null;
      /** Only in this chat. */
      chat?: string | null;
      /** Only by the person with this name. */
      from?: string | null;
      /** Only files of this kind. */
      kind?: FileKind | null;
      limit?: Limit;
    };
    result: SearchResults;
  };
  /** Lists the starred messages, newest first. */
  "starred": {
    params: Record<string, never>;
    result: Array<Message>;
  };
  /** Queues a message, and waits until the server has it. */
  "send": {
    params: {
      /** A conversation's id, `@name`, or a group's title. */
      chat: string;
      /** Up to 64 KiB, delivered exactly as it is. */
      text: string;
      /** With a file: files that are sent in a row under one random number are an album. */
      album?: number | null;
      /** Sends it even though it holds a recovery code. */
      force?: boolean;
      /** Sends once for this key and chat, however often the call is repeated. */
      once?: string | null;
      /** The message that it answers. */
      reply_to?: MessageRef | null;
      /** With a file: it is a voice note that lasts so long, and goes as it was recorded. */
      voice_ms?: number | null;
    };
    result: Receipt;
  };
  /** Queues a message. It goes out in the background. */
  "queue": {
    params: {
      /** A conversation's id, `@name`, or a group's title. */
      chat: string;
      /** Up to 64 KiB, delivered exactly as it is. */
      text: string;
      /** With a file: files that are sent in a row under one random number are an album. */
      album?: number | null;
      /** Sends it even though it holds a recovery code. */
      force?: boolean;
      /** Sends once for this key and chat, however often the call is repeated. */
      once?: string | null;
      /** The message that it answers. */
      reply_to?: MessageRef | null;
      /** With a file: it is a voice note that lasts so long, and goes as it was recorded. */
      voice_ms?: number | null;
    };
    result: Queued;
  };
  /** Queues a new text for one of this account's messages. */
  "edit": {
    params: {
      chat: string;
      message: MessageRef;
      /** The new text, or a file's new caption. */
      text: string;
      /** Sends it even though it holds a recovery code. */
      force?: boolean;
    };
    result: Queued;
  };
  /** Queues a reaction, in place of this account's earlier one. */
  "react": {
    params: {
      chat: string;
      message: MessageRef;
      /** Null takes this account's reaction back. */
      emoji?: string | null;
    };
    result: Queued;
  };
  /** Queues a copy of a message for another chat. A file is fetched first. */
  "forward": {
    params: {
      chat: string;
      message: MessageRef;
      /** The chat that gets the copy. */
      to: string;
      /** Sends it even though it holds a recovery code. */
      force?: boolean;
      /** Sends a file byte for byte, with any metadata that it has. */
      original?: boolean;
    };
    result: Queued;
  };
  /** Lists the messages that wait or have failed. */
  "outbox": {
    params: Record<string, never>;
    result: Array<UnsentMessage>;
  };
  /** Queues a failed message again. */
  "retry": {
    params: {
      id: string;
    };
    result: null;
  };
  /** Takes a message out of the outbox. */
  "cancel": {
    params: {
      id: string;
    };
    result: null;
  };
  /** Shows this account as typing, for five seconds. */
  "typing": {
    params: {
      /** A conversation's id, `@name`, or a group's title. */
      chat: string;
    };
    result: null;
  };
  /** Moves the read marker forward. */
  "mark_read": {
    params: {
      chat: string;
      /** The last message that was read. By default, the chat's newest. */
      message?: MessageRef | null;
    };
    result: null;
  };
  /** Moves the read marker over what the device has. It goes out in the background. */
  "queue_read": {
    params: {
      chat: string;
      message: MessageRef;
    };
    result: null;
  };
  /** Mutes a chat, or unmutes it. */
  "mute": {
    params: {
      chat: string;
      on: boolean;
    };
    result: null;
  };
  /** Accepts a stranger's request. */
  "accept": {
    params: {
      /** A conversation's id, `@name`, or a group's title. */
      chat: string;
    };
    result: null;
  };
  /** Puts a chat away, or brings it back. */
  "archive": {
    params: {
      chat: string;
      on: boolean;
    };
    result: null;
  };
  /** Deletes all of a chat's messages on this account's devices, for good. */
  "clear": {
    params: {
      /** A conversation's id, `@name`, or a group's title. */
      chat: string;
    };
    result: null;
  };
  /** Stars a message, or takes the star off. */
  "star": {
    params: {
      chat: string;
      message: MessageRef;
      on: boolean;
    };
    result: null;
  };
  /** Deletes a message, for good. */
  "delete": {
    params: {
      chat: string;
      /** Otherwise it is deleted only on this account's devices. */
      for_everyone: boolean;
      message: MessageRef;
      /** The recovery code or passphrase, after the failure `needs_proof`. */
      proof?: Secret | null;
    };
    result: null;
  };
  /** Reports a message, which lets the server's operator read it. */
  "report": {
    params: {
      chat: string;
      message: MessageRef;
      reason?: string;
    };
    result: null;
  };
  /** Lists who has read a message, in a group of any size. */
  "seen_by": {
    params: {
      chat: string;
      message: MessageRef;
    };
    result: Array<string>;
  };
  /** Lists everyone whose name is pinned. */
  "contacts": {
    params: Record<string, never>;
    result: Array<Contact>;
  };
  /** Returns one person. A new name is looked up, and pinned. */
  "contact": {
    params: {
      name: string;
    };
    result: Contact;
  };
  /** Marks a contact as verified, if the safety number is right. */
  "verify_contact": {
    params: {
      name: string;
      /** The safety number, as they read it out. */
      number: string;
    };
    result: Contact;
  };
  /** Accepts whoever the server now shows under a name. */
  "trust_contact": {
    params: {
      name: string;
    };
    result: Contact;
  };
  /** Blocks someone, or unblocks them. */
  "block_contact": {
    params: {
      name: string;
      on: boolean;
    };
    result: Contact;
  };
  /** Makes a group, with this account as its admin. */
  "create_group": {
    params: {
      /** The other members. */
      names: Array<string>;
      title: string;
    };
    result: Chat;
  };
  /** Changes a group, and returns it as it is then. */
  "change_group": {
    params: {
      change: GroupChange;
      chat: string;
    };
    result: Chat;
  };
  /** Lists everyone who has a display name, a nickname or a picture. */
  "people": {
    params: Record<string, never>;
    result: Array<Profile>;
  };
  /** Returns someone's picture, as a small JPEG in hex. */
  "picture": {
    params: {
      name: string;
    };
    result: string | null;
  };
  /** Returns a group's picture, as a small JPEG in hex. */
  "group_picture": {
    params: {
      /** A conversation's id, `@name`, or a group's title. */
      chat: string;
    };
    result: string | null;
  };
  /** Sets the name that accepted chats see beside this account's. */
  "set_display_name": {
    params: {
      /** Up to 64 characters, with no `@`. Null removes it. */
      text?: string | null;
    };
    result: null;
  };
  /** Sets the picture that accepted chats see. */
  "set_picture": {
    params: {
      /** A JPEG, PNG, WebP or GIF, in hex. Null removes it. */
      picture?: string | null;
    };
    result: null;
  };
  /** Gives someone a name that only this account sees. */
  "set_nickname": {
    params: {
      name: string;
      /** Null removes it. */
      text?: string | null;
    };
    result: Contact;
  };
  /** Sets a group's picture. It needs an admin. */
  "set_group_picture": {
    params: {
      chat: string;
      /** A JPEG, PNG, WebP or GIF, in hex. Null removes it. */
      picture?: string | null;
    };
    result: null;
  };
  /** Says whether this account's reading and typing are kept from others. */
  "privacy": {
    params: Record<string, never>;
    result: Privacy;
  };
  /** Changes `privacy`. */
  "set_privacy": {
    params: {
      /** Whether this account's reading and typing are kept from others. */
      hides_activity: boolean;
    };
    result: null;
  };
  /** Imports another messenger's export, and adds only what is new. */
  "import": {
    params: {
      /** A file, a folder or a zip. */
      path: string;
      /** `dmy`, `mdy` or `ymd`, after the error `date_order`. */
      date_order?: string | null;
      /** Only reports what would be added. */
      dry_run?: boolean;
      /** Which of the export's authors is the user. */
      me?: string | null;
      /** The zone of times that have none, such as `Europe/Berlin`. By default it is the device's. */
      time_zone?: string | null;
    };
    result: Array<ImportedChat>;
  };
  /** Stops an import. What it has added stays. */
  "stop_import": {
    params: Record<string, never>;
    result: null;
  };
  /** Fetches what is new, and returns each message that is worth an alert, once. */
  "notifications": {
    params: Record<string, never>;
    result: Array<Alert>;
  };
  /** Returns the server's VAPID key in hex, for subscribing to a push service. */
  "push_key": {
    params: Record<string, never>;
    result: string;
  };
  /** Has the server wake this device through Web Push while it has no socket. */
  "set_push": {
    params: {
      /** Null ends the wake-ups. */
      endpoint?: Endpoint | null;
    };
    result: null;
  };
}

export interface Subscriptions {
  /** Follows `standing`. */
  "watch_standing": {
    params: Record<string, never>;
    value: Standing;
  };
  /** Tells each event of the account once, and in order. */
  "listen": {
    params: {
      /** The cursor of the last event that was handled. By default, events start from now. */
      after?: string | null;
      /** The chats whose typing is wanted. */
      open?: Array<string>;
    };
    value: Event;
  };
  /** Follows `notices`. */
  "watch_notices": {
    params: Record<string, never>;
    value: Array<Notice>;
  };
  /** Follows `leaving`. */
  "watch_leaving": {
    params: Record<string, never>;
    value: Leaving;
  };
  /** Follows `devices`. */
  "watch_devices": {
    params: Record<string, never>;
    value: Devices;
  };
  /** Follows `recovery_status`. */
  "watch_recovery_status": {
    params: Record<string, never>;
    value: RecoveryStatus;
  };
  /** Follows `held_shares`. */
  "watch_held_shares": {
    params: Record<string, never>;
    value: Array<HeldShare>;
  };
  /** Follows `inbox`. */
  "watch_inbox": {
    params: Record<string, never>;
    value: Array<Chat>;
  };
  /** Follows `new_chats`. */
  "watch_new_chats": {
    params: Record<string, never>;
    value: Array<NewChat>;
  };
  /** Follows a part of a chat, as far as the device has it. */
  "watch_history": {
    params: {
      chat: string;
      /** The first message of the part. If it leaves the chat, the subscription ends. */
      from: MessageRef;
      limit?: Limit;
    };
    value: Stretch;
  };
  /** Follows a chat's newest messages, its outbox, and who is typing. */
  "watch_timeline": {
    params: {
      /** It need not have a message yet. */
      chat: string;
      limit?: Limit;
    };
    value: Timeline;
  };
  /** Follows `search`. */
  "watch_search": {
    params: {
      /** A message matches if it contains every word. Case, width and accents do not matter. It may be empty if the search is narrowed in another way. */
      query: string;
      /** Only from this time on. */
      after?: Time | null;
      /** Only earlier than this. For the next page, give the last hit's `accepted_at`. */
      before?: Time | null;
      /** Only in this chat. */
      chat?: string | null;
      /** Only by the person with this name. */
      from?: string | null;
      /** Only files of this kind. */
      kind?: FileKind | null;
      limit?: Limit;
    };
    value: SearchResults;
  };
  /** Follows `starred`. */
  "watch_starred": {
    params: Record<string, never>;
    value: Array<Message>;
  };
  /** Follows `contacts`. */
  "watch_contacts": {
    params: Record<string, never>;
    value: Array<Contact>;
  };
  /** Follows `contact`. */
  "watch_contact": {
    params: {
      name: string;
    };
    value: Contact;
  };
  /** Follows `people`. */
  "watch_people": {
    params: Record<string, never>;
    value: Array<Profile>;
  };
  /** Follows `privacy`. */
  "watch_privacy": {
    params: Record<string, never>;
    value: Privacy;
  };
  /** Follows how far an import has come. It is null while there is none. */
  "watch_import": {
    params: Record<string, never>;
    value: ImportProgress | null;
  };
}
