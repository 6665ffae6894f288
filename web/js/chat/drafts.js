// What is being written in each chat, and what was sent there and is not yet in the device's outbox.
// The device keeps the text. Files stay in the page until they are queued, so leaving it asks first.

/** @import { Message } from "../types.js" */
import { call, isRefusal, obstacle, reference } from "../api.js";
import { isStartingDownload } from "../browser/saving.js";
import { Cell } from "../cell.js";
import { findChat, me } from "../live.js";

const SAVE_AFTER_MS = 400;

/** One message on its way to the outbox. @typedef {{ text: string, file?: File, album?: number, replyTo: Message | null }} Sending */
/** A new text for a message that was sent. The draft's own text waits behind it. @typedef {{ message: Message, text: string }} Editing */
/** @typedef {{ text: string, files: File[], replyTo: Message | null, sending: Sending[], editing: Editing | null, isRecording: boolean }} Writing */

/** @type {Writing} */
const NOTHING = { text: "", files: [], replyTo: null, sending: [], editing: null, isRecording: false };

/** @param {Editing} editing */
export const isChanged = ({ message, text }) => text !== (message.text ?? "");

/** @type {Map<string, Draft>} */
const drafts = new Map();
/** The device that they were written on. @type {string | undefined} */
let draftsDevice;

/** It outlasts its chat's view, so that whatever goes on in the background is shown by the next one. */
export class Draft {
  state = new Cell(NOTHING);
  /** Whether the device refused the last save, so that only the page has the text. */
  #isRefused = false;
  #isLoaded = false;
  #timer = 0;

  /** @param {string} chat */
  constructor(chat) {
    this.chat = chat;
    this.#load();
  }

  /** @param {Partial<Writing>} changes */
  change(changes) {
    this.state.set({ ...this.state.value, ...changes });
    this.#timer ||= setTimeout(() => this.save(), SAVE_AFTER_MS);
  }

  /** Saves at once, if anything has changed. It never fails. */
  async save() {
    if (this.#timer === 0 || !this.#isLoaded) return;
    clearTimeout(this.#timer);
    this.#timer = 0;
    const { text, replyTo, sending } = this.state.value;
    // Text that waits behind a file comes back as a draft, should the page be closed after all.
    const all = joinTexts([...sending.map((it) => it.text), text]);
    await call("save_draft", { chat: this.chat, text: all, reply_to: replyTo && reference(replyTo) }).then(
      () => (this.#isRefused = false),
      (error) => {
        this.#isRefused = all !== "";
        // Another tab has taken the device over, and can save it.
        if (isRefusal(error, "interrupted")) this.change({});
      },
    );
  }

  /** Whether closing the page now would lose something. */
  get isAtRisk() {
    const { files, sending, editing, isRecording } = this.state.value;
    if (isRecording || (editing && isChanged(editing))) return true;
    return this.#isRefused || files.length > 0 || sending.length > 0;
  }

  /** For when the account leaves this device. */
  discard() {
    this.#isLoaded = false;
    this.state.set(NOTHING);
  }

  async #load() {
    const saved = await call("saved_draft", { chat: this.chat }).catch(() => null);
    const { text, replyTo } = this.state.value;
    this.#isLoaded = true;
    if (saved) {
      this.state.set({ ...this.state.value, text: joinTexts([saved.text, text]), replyTo: replyTo ?? saved.reply_to });
    }
    this.save();
  }
}

/** @param {string[]} texts */
export const joinTexts = (texts) => texts.filter(Boolean).join("\n");

/** @param {string} chat A chat's id, or `@name`. */
export function draftOf(chat) {
  const known = findChat(chat);
  const key = known && !known.group ? `@${known.title}` : chat;
  const draft = drafts.get(key) ?? new Draft(chat);
  drafts.set(key, draft);
  return draft;
}

export const saveDrafts = () => Promise.all([...drafts.values()].map((draft) => draft.save()));

/** Forgets the drafts once their account has left this device. @param {AbortSignal} life The main screen's. */
export function guardDrafts(life) {
  if (draftsDevice !== me()?.device) discardDrafts();
  draftsDevice = me()?.device;
  life.addEventListener("abort", () => {
    saveDrafts();
    // A device that is only locked, or out of reach, comes back with the same account.
    if (!obstacle.value) discardDrafts();
  });
}

function discardDrafts() {
  drafts.forEach((draft) => draft.discard());
  drafts.clear();
}

addEventListener("beforeunload", (event) => {
  saveDrafts();
  const isFinal = obstacle.value?.error === "app_gone";
  if (!isStartingDownload() && !isFinal && [...drafts.values()].some((draft) => draft.isAtRisk)) event.preventDefault();
});
// A phone closes a hidden page with no further event.
document.addEventListener("visibilitychange", saveDrafts);
