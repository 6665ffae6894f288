// Writing a message.

/** @import { Draft, Writing } from "./drafts.js" */
import { call, refusal } from "../api.js";
import { succession } from "../cell.js";
import { quoted, size, undirected } from "../format.js";
import { findChat, standing, watchMessage } from "../live.js";
import { openMenu } from "../ui/dialog.js";
import { fill, h, hasScreenKeyboard, iconButton, isForInputMethod } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { complain } from "../ui/toast.js";
import { quoteParts } from "./message.js";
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

  const edit = (/** @type {Partial<Writing>} */ changes) => {
    draft.change(changes);
    input.focus();
  };
  const detach = (/** @type {File} */ file) => edit({ files: draft.state.value.files.filter((it) => it !== file) });
  const attach = (/** @type {File[]} */ files) => {
    edit({ files: [...draft.state.value.files, ...files] });
    for (const file of files) {
      checkSendable(file).catch((error) => {
        detach(file);
        complain(error);
      });
    }
  };
  const isReady = () => draft.state.value.text.trim() !== "" || draft.state.value.files.length > 0;
  const submit = () => {
    if (!isReady()) return;
    input.focus();
    typing.reset();
    const sent = send(draft);
    onSend();
    return sent;
  };

  const fileChip = (/** @type {File} */ file) =>
    h(
      "span.chip",
      icon("clip"),
      h("bdi", undirected(file.name)),
      h("span.hint", size(file.size)),
      iconButton("close", `Remove ${file.name}`, () => detach(file)),
    );
  const fit = () => {
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
  };
  /** @type {Writing | undefined} */
  let drawn;
  draft.state.follow(life, (now) => {
    const { text, files, replyTo } = now;
    if (files !== drawn?.files || replyTo !== drawn.replyTo) {
      const stopReplying = iconButton("close", "Cancel the reply", () => edit({ replyTo: null }));
      const reply = replyTo && h("div.replying", h("div.quote", quoteParts(replyTo)), stopReplying);
      fill(extras, reply, files.map(fileChip));
    }
    drawn = now;
    // Setting the same text would end an input method's word.
    if (input.value !== text) input.value = text;
    sendButton.classList.toggle("ready", isReady());
    fit();
  });

  dropReplyOnceDeleted(draft, life);
  input.addEventListener("input", () => {
    draft.change({ text: input.value });
    if (input.value) typing.tell();
  });
  input.addEventListener("keydown", (event) => {
    if (isForInputMethod(event)) return;
    if (event.key === "Escape") edit({ replyTo: null });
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
  const element = h("div.composer", extras, h("div.composer-line", clip, camera, picker, input, sendButton));

  /** For when the composer has come onto the page. */
  const enter = () => {
    fit();
    if (!hasScreenKeyboard()) input.focus();
  };
  return { element, attach, edit, enter };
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
      const canTell = findChat(chat) && standing.value?.connection !== "offline";
      if (!canTell || isTelling || Date.now() - toldAt < TYPING_EVERY_MS) return;
      toldAt = Date.now();
      isTelling = true;
      // It is not worth a word if it fails.
      await call("typing", { chat }).catch(() => {});
      isTelling = false;
    },
  };
}
