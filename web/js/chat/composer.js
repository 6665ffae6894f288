// Writing a message.

/** @import { Outgoing, Sent } from "../types.js" */
import { call, isRefusal, refusal, reference, upload } from "../api.js";
import { quoted, size, undirected } from "../format.js";
import { findChat } from "../live.js";
import { ask } from "../ui/dialog.js";
import { fill, h, iconButton } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { quoteParts } from "./message.js";

/** Others show typing for five seconds. */
const TYPING_EVERY_MS = 3000;
const LARGEST_FILE = 2 ** 31;

/** @typedef {{ text: string, files: File[], replyTo: Sent | null }} Draft */

/** What was left unsent in each chat, for as long as this tab lives. @type {Map<string, Draft>} */
const drafts = new Map();
export const forgetDrafts = () => drafts.clear();

/** @param {string} chat @param {() => unknown} onSend */
export function composer(chat, onSend) {
  const known = findChat(chat);
  const key = known && !known.group ? `@${known.title}` : chat;
  const draft = drafts.get(key) ?? { text: "", files: [], replyTo: null };
  drafts.set(key, draft);
  const input = h("textarea", { rows: 1, dir: "auto", placeholder: "Message", "aria-label": "Message" });
  const [extras, progress] = [h("div.extras"), h("div.extras", { role: "status" })];
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  const sendButton = iconButton("send", "Send", () => send());
  let [typedAt, sending] = [0, Promise.resolve()];

  const fit = () => {
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
    sendButton.classList.toggle("ready", draft.text.trim() !== "" || draft.files.length > 0);
  };
  const change = (/** @type {Partial<Draft>} */ changes) => {
    const { text, files, replyTo } = Object.assign(draft, changes);
    const fileChip = (/** @type {File} */ file) => {
      const remove = iconButton("close", `Remove ${file.name}`, () =>
        edit({ files: files.filter((it) => it !== file) }),
      );
      return h("span.chip", icon("clip"), h("bdi", undirected(file.name)), h("span.hint", size(file.size)), remove);
    };
    const stopReplying = iconButton("close", "Cancel the reply", () => edit({ replyTo: null }));
    fill(extras, replyTo && h("div.replying", h("div.quote", quoteParts(replyTo)), stopReplying), files.map(fileChip));
    input.value = text;
    fit();
  };
  const edit = (/** @type {Partial<Draft>} */ changes) => {
    change(changes);
    input.focus();
  };
  const attach = (/** @type {Iterable<File>} */ files) => {
    const all = [...files];
    edit({ files: [...draft.files, ...all.filter((file) => file.size <= LARGEST_FILE)] });
    if (all.some((file) => file.size > LARGEST_FILE))
      return Promise.reject(refusal("too_large", "a file is larger than 2 GiB; split it"));
  };

  const send = () => {
    const rest = { ...draft, text: draft.text.trim() ? draft.text : "" };
    if (!rest.text && rest.files.length === 0) return;
    edit({ text: "", files: [], replyTo: null });
    typedAt = 0;
    onSend();
    // One after another, so that they arrive as they were written.
    const done = sending.then(async () => {
      try {
        await queueAll(chat, rest, (file) =>
          fill(progress, file && h("span.chip", h("span.spinner"), h("bdi", `Encrypting ${quoted(file.name)}`))),
        );
      } finally {
        fill(progress);
        if (rest.text || rest.files.length > 0) {
          change({
            text: [rest.text, draft.text].filter(Boolean).join("\n"),
            files: [...rest.files, ...draft.files],
            replyTo: draft.replyTo ?? rest.replyTo,
          });
        }
      }
    });
    sending = done.catch(() => {});
    return done.then();
  };

  input.addEventListener("input", () => {
    draft.text = input.value;
    fit();
    if (!draft.text || !findChat(chat) || Date.now() - typedAt < TYPING_EVERY_MS) return;
    typedAt = Date.now();
    // Not worth a word if it fails.
    call("typing", { chat }).catch(() => {});
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && draft.replyTo) edit({ replyTo: null });
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    return send();
  });
  input.addEventListener("paste", (event) => {
    // Office programs put a picture of the copied text beside the text.
    if (event.clipboardData?.files.length && !event.clipboardData.getData("text/plain"))
      return attach(event.clipboardData.files);
  });
  picker.addEventListener("change", () => {
    const files = [...(picker.files ?? [])];
    picker.value = "";
    return attach(files);
  });
  sendButton.classList.add("send");
  const element = h(
    "div.composer",
    progress,
    extras,
    h(
      "div.composer-line",
      iconButton("clip", "Attach files", () => picker.click()),
      picker,
      input,
      sendButton,
    ),
  );
  return { element, attach, edit };
}

/**
 * Takes out of `draft` whatever has been queued. What is left goes back to the user.
 * @param {string} chat @param {Draft} draft @param {(file?: File) => unknown} onFile
 */
async function queueAll(chat, draft, onFile) {
  while (draft.text || draft.files.length > 0) {
    const [file, ...others] = draft.files;
    onFile(file);
    const message = { chat, text: draft.text, reply_to: draft.replyTo && reference(draft.replyTo), force: false };
    if (!(await queue(message, file))) return;
    Object.assign(draft, { text: "", files: others, replyTo: null });
  }
}

/** Returns false if the user thought better of it. @param {Outgoing} message @param {File} [file] @returns {Promise<boolean>} */
async function queue(message, file, original = false) {
  try {
    await (file ? upload(message, file, original) : call("queue", message));
    return true;
  } catch (error) {
    const buttons = { submit: "Send anyway", look: "danger" };
    if (isRefusal(error, "contains_recovery_code")) {
      const warning = note(
        "problem",
        "Whoever reads it gets that account and all its history. Nobody honest asks for one.",
      );
      return (
        (await ask("This is a recovery code", warning, buttons)) && queue({ ...message, force: true }, file, original)
      );
    }
    if (isRefusal(error, "cannot_strip")) {
      const warning = note(
        "warning",
        "Its hidden details cannot be removed. They may say where and when it was taken.",
      );
      return (await ask("Send this file as it is?", warning, buttons)) && queue(message, file, true);
    }
    throw error;
  }
}
