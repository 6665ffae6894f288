// Hands what was sent to the device's outbox, in order, and shows it until it is there.

/** @import { Outgoing } from "../types.js" */
/** @import { Draft, Sending } from "./drafts.js" */
import { call, isRefusal, reference, refusal, upload } from "../api.js";
import { fileKind, quoted } from "../format.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { fileFacts } from "./attachment.js";
import { askToOverride } from "./consent.js";
import { joinTexts } from "./drafts.js";
import { VoiceNote } from "./recorder.js";

/** @param {File} file */
const isPhotoOrVideo = (file) => ["Photo", "Video"].includes(fileKind({ content_type: file.type }));

/** Sends what the draft holds. The text is the first file's caption, and several photos are one album. @param {Draft} draft */
export async function send(draft) {
  const { files, replyTo, sending } = draft.state.value;
  const text = draft.state.value.text.trim() ? draft.state.value.text : "";
  const album = files.filter(isPhotoOrVideo).length > 1 ? Math.floor(Math.random() * 2 ** 31) : undefined;
  const [first, ...others] = files.map((file) => ({ file, album: isPhotoOrVideo(file) ? album : undefined }));
  const messages = [{ ...first, text, replyTo }, ...others.map((it) => ({ ...it, text: "", replyTo: null }))];
  draft.change({ text: "", files: [], replyTo: null, sending: [...sending, ...messages] });
  // If others were waiting, the call that began with them comes to these too.
  if (sending.length === 0) await queueAll(draft);
}

/** @param {Draft} draft */
async function queueAll(draft) {
  try {
    for (let next; (next = draft.state.value.sending[0]);) {
      const { text, file, album, replyTo } = next;
      const voice_ms = file instanceof VoiceNote ? file.ms : undefined;
      const once = crypto.randomUUID();
      const message = { chat: draft.chat, text, reply_to: replyTo && reference(replyTo), once, album, voice_ms };
      if (!(await queue(message, file))) return;
      draft.change({ sending: draft.state.value.sending.slice(1) });
      draft.save();
    }
  } finally {
    takeBack(draft);
  }
}

/** Whatever was not queued goes back to the composer, so that no later message overtakes it. @param {Draft} draft */
function takeBack(draft) {
  const { text, files, replyTo, sending } = draft.state.value;
  if (sending.length === 0) return;
  draft.change({
    text: joinTexts([...sending.map((it) => it.text), text]),
    files: [...sending.flatMap((it) => it.file ?? []), ...files],
    replyTo: sending[0]?.replyTo ?? replyTo,
    sending: [],
  });
}

/** Returns false if the user thought better of it. @param {Outgoing} message @param {File} [file] @returns {Promise<boolean>} */
async function queue(message, file, original = false) {
  try {
    await (file ? upload(message, file, original) : call("queue", message));
    return true;
  } catch (error) {
    // The tab that ran the device has closed. The once key makes it safe to ask the next one.
    if (isRefusal(error, "interrupted")) return queue(message, file, original);
    // A browser reports a file that it cannot read as it does a broken connection.
    if (file) await checkReadable(file);
    const override = await askToOverride(error, file?.name);
    if (!override) return false;
    return queue({ ...message, force: override.force ?? message.force }, file, override.original ?? original);
  }
}

/** @param {File} file */
export async function checkReadable(file) {
  try {
    const reader = file.stream().getReader();
    await reader.read();
    await reader.cancel();
  } catch {
    const causes = "It is a folder, or it has changed or moved since it was attached";
    throw refusal("file", `${quoted(file.name)} cannot be read. ${causes}; attach the file again`);
  }
}

/** The messages that are on their way to the outbox, for the end of the timeline. @param {Draft} draft @param {AbortSignal} life */
export function sendingList(draft, life) {
  const element = h("div");
  /** @type {Sending[]} */
  let drawn = [];
  draft.state.follow(life, ({ sending }) => {
    if (sending === drawn) return;
    drawn = sending;
    // A text with nothing before it is in the outbox within a moment, and would only flicker here.
    const isBrief = sending.length === 1 && !sending[0]?.file;
    fill(element, !isBrief && sending.map(bubble));
  });
  return element;
}

/** @param {Sending} message @param {number} place */
function bubble({ text, file }, place) {
  const state = place === 0 && file ? "Encrypting" : "Waiting";
  return h(
    "article.message.mine.first.last",
    h(
      "div.bubble",
      file && h("div.file", fileFacts({ name: file.name, size: file.size, content_type: file.type })),
      h("div.said", text && h("div.text", { dir: "auto" }, text), h("span.facts", state, icon("clock"))),
    ),
  );
}
