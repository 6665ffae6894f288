// Writing a message.

/** @import { Message } from "../types.js" */
/** @import { Draft, Writing } from "./drafts.js" */
import { call, refusal } from "../api.js";
import { succession } from "../cell.js";
import { quoted, size, summary, undirected } from "../format.js";
import { findChat, standing, tail, watchMessage } from "../live.js";
import { openMenu } from "../ui/dialog.js";
import { fill, h, hasScreenKeyboard, iconButton, isForInputMethod, whileBusy } from "../ui/dom.js";
import { pickEmoji } from "../ui/emoji-picker.js";
import { icon } from "../ui/icons.js";
import { complain } from "../ui/toast.js";
import { canEdit, endEditOnceDeleted, saveEdit } from "./editing.js";
import { mentionCompletion } from "./mentions.js";
import { quoteParts } from "./message.js";
import { player, stopPlaying } from "./player.js";
import { recorder, VoiceNote } from "./recorder.js";
import { checkReadable, send } from "./sending.js";

/** Others show typing for five seconds. */
const TYPING_EVERY_MS = 3000;
const LARGEST_FILE = 2 ** 31;

/** @param {Draft} draft @param {AbortSignal} life @param {() => unknown} onSend */
export function composer(draft, life, onSend) {
  const input = h("textarea", { rows: 1, dir: "auto", placeholder: "Message", "aria-label": "Message" });
  const extras = h("div.extras");
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  const sendButton = iconButton("send", "Send", () => submit());
  const typing = typingSignal(draft.chat);
  const mentions = mentionCompletion(input, draft.chat);
  const recording = recorder(draft, life, () => (hasScreenKeyboard() ? sendButton : input).focus());

  const edit = (/** @type {Partial<Writing>} */ changes) => {
    draft.change(changes);
    input.focus();
  };
  const startEditing = (/** @type {Message} */ message) => edit({ editing: { message, text: message.text ?? "" } });
  const detach = (/** @type {File} */ file) => {
    if (file instanceof VoiceNote) stopPlaying();
    edit({ files: draft.state.value.files.filter((it) => it !== file) });
  };
  const attach = (/** @type {File[]} */ files) => {
    if (draft.state.value.editing) throw refusal("bad_input", "an edit cannot add a file; finish it first");
    edit({ files: [...draft.state.value.files, ...files] });
    for (const file of files) {
      checkSendable(file).catch((error) => {
        detach(file);
        complain(error);
      });
    }
  };
  const isReady = () => {
    const { text, files, editing } = draft.state.value;
    // A file can do without its caption.
    if (editing) return editing.text.trim() !== "" || Boolean(editing.message.file);
    return text.trim() !== "" || files.length > 0;
  };
  const submit = () => {
    if (!isReady()) return;
    input.focus();
    mentions.close();
    if (draft.state.value.editing) return whileBusy(sendButton, () => saveEdit(draft));
    if (draft.state.value.files.some((it) => it instanceof VoiceNote)) stopPlaying();
    typing.reset();
    const sent = send(draft);
    onSend();
    return sent;
  };

  const fit = () => {
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
  };
  dropReplyOnceDeleted(draft, life);
  endEditOnceDeleted(draft, life);
  input.addEventListener("input", () => {
    const { editing } = draft.state.value;
    if (editing) return draft.change({ editing: { ...editing, text: input.value } });
    draft.change({ text: input.value });
    if (input.value) typing.tell();
  });
  input.addEventListener("keydown", (event) => {
    if (isForInputMethod(event)) return;
    if (mentions.takeKey(event)) return event.preventDefault();
    const { editing, replyTo } = draft.state.value;
    if (event.key === "Escape") edit(editing ? { editing: null } : { replyTo: null });
    if (event.key === "ArrowUp" && !event.altKey && !editing && !replyTo && !isReady()) {
      const newest = tail.value?.messages.findLast(canEdit);
      if (!newest) return;
      event.preventDefault();
      startEditing(newest);
    }
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    return submit();
  });
  input.addEventListener("paste", ({ clipboardData }) => {
    // Office programs put a picture of the copied text beside the text.
    if (clipboardData?.files.length && !clipboardData.getData("text/plain")) attach([...clipboardData.files]);
  });
  picker.addEventListener("change", () => {
    attach([...(picker.files ?? [])]);
    picker.value = "";
  });
  sendButton.classList.add("send");
  const pick = (/** @type {{ accept?: string, capture?: string }} */ { accept = "", capture }) => {
    picker.accept = accept;
    if (capture) picker.setAttribute("capture", capture);
    else picker.removeAttribute("capture");
    picker.click();
  };
  const clip = iconButton("clip", "Attach files", () => pick({}));
  const camera = iconButton("camera", "Camera and photos", (anchor) =>
    openMenu(anchor, [
      ["camera", "Take a photo", () => pick({ accept: "image/*", capture: "environment" })],
      ["video", "Record a video", () => pick({ accept: "video/*", capture: "environment" })],
      ["picture", "Choose photos or videos", () => pick({ accept: "image/*,video/*" })],
    ]),
  );
  camera.classList.add("touch-only");
  const insert = (/** @type {string} */ text) => {
    input.setRangeText(text, input.selectionStart, input.selectionEnd, "end");
    input.dispatchEvent(new Event("input"));
    input.focus();
  };
  const emoji = iconButton("smile", "Insert an emoji", () => pickEmoji("Insert an emoji", insert));
  emoji.classList.add("wide-only");
  const microphone = iconButton("microphone", "Record a voice note", (it) => whileBusy(it, recording.start));
  for (const tool of [camera, microphone]) tool.classList.add("yields-to-text");
  const line = h("div.composer-line", clip, camera, picker, input, emoji, microphone, sendButton);
  const element = h("div.composer", mentions.element, extras, line, recording.element);

  /** @type {Writing | undefined} */
  let drawn;
  draft.state.follow(life, (now) => {
    const { files, replyTo, editing } = now;
    if (files !== drawn?.files || replyTo !== drawn.replyTo || editing?.message !== drawn.editing?.message) {
      fill(extras, aboveTheText(now, edit, detach));
    }
    drawn = now;
    const text = editing?.text ?? now.text;
    // Setting the same text would end an input method's word.
    if (input.value !== text) input.value = text;
    for (const tool of [clip, camera, microphone]) tool.hidden = editing !== null;
    sendButton.ariaLabel = sendButton.title = editing ? "Save the edit" : "Send";
    sendButton.classList.toggle("ready", isReady());
    line.classList.toggle("has-text", text !== "");
    line.hidden = now.isRecording;
    fit();
  });

  /** For when the composer has come onto the page. */
  const enter = () => {
    fit();
    if (!hasScreenKeyboard()) input.focus();
  };
  return { element, attach, edit, startEditing, enter, stopRecording: recording.finish };
}

/** What is being edited, or else the reply and the files. @param {Writing} writing @param {(changes: Partial<Writing>) => unknown} change @param {(file: File) => unknown} detach */
function aboveTheText({ editing, replyTo, files }, change, detach) {
  if (editing) {
    const original = h("div.quote", h("strong", "Editing"), h("span", { dir: "auto" }, summary(editing.message)));
    return h(
      "div.replying",
      original,
      iconButton("close", "Cancel the edit", () => change({ editing: null })),
    );
  }
  const chip = (/** @type {File} */ file) => {
    if (file instanceof VoiceNote) {
      const review = player({ key: file.id, label: "your recording", ms: file.ms, load: async () => file });
      return h(
        "div.review",
        review,
        iconButton("trash", "Discard the recording", () => detach(file)),
      );
    }
    const remove = iconButton("close", `Remove ${file.name}`, () => detach(file));
    return h("span.chip", icon("clip"), h("bdi", undirected(file.name)), h("span.hint", size(file.size)), remove);
  };
  const stopReplying = iconButton("close", "Cancel the reply", () => change({ replyTo: null }));
  return [replyTo && h("div.replying", h("div.quote", quoteParts(replyTo)), stopReplying), files.map(chip)];
}

/** @param {Draft} draft @param {AbortSignal} life */
function dropReplyOnceDeleted(draft, life) {
  const nextLife = succession(life);
  draft.state.followPart(
    life,
    (it) => it.replyTo,
    (replyTo) => {
      const replying = nextLife();
      if (!replyTo) return;
      watchMessage(replyTo, replying, (now) => (!now || now.kind === "deleted") && draft.change({ replyTo: null }));
    },
  );
}

/** @param {File} file */
async function checkSendable(file) {
  if (file.size > LARGEST_FILE) throw refusal("too_large", `${quoted(file.name)} is larger than 2 GiB; split it`);
  await checkReadable(file);
}

/** Tells the others that the user is typing, with one call at a time, so that a server which hangs piles none up. @param {string} chat */
function typingSignal(chat) {
  let toldAt = 0;
  let isTelling = false;
  return {
    reset: () => (toldAt = 0),
    async tell() {
      // Typing in a request would accept it.
      const canTell = findChat(chat)?.request === false && standing.value?.connection !== "offline";
      if (!canTell || isTelling || Date.now() - toldAt < TYPING_EVERY_MS) return;
      toldAt = Date.now();
      isTelling = true;
      // It is not worth a word if it fails.
      await call("typing", { chat }).catch(() => {});
      isTelling = false;
    },
  };
}
