// Photos, videos, sounds and files, as a message shows them.
// A sender chose their bytes and their type, so they only ever go to an <img>, a <video> or an <audio>, or are saved.

/** @import { Attachment, Message } from "../types.js" */
/** @import { Browsing } from "./viewer.js" */
import { fileKind, isVoiceNote, size, undirected } from "../format.js";
import { isRequest } from "../live.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { canPlay, messagePlayer } from "./player.js";
import { saveAttachment } from "./saving.js";
import { loadThumbnail } from "./thumbnails.js";
import { canView, openViewer } from "./viewer.js";
import { isSent } from "./window.js";

const THUMBNAIL = { side: 300, least: 120 };
const ICONS = /** @type {const} */ ({ Photo: "picture", Video: "video", Audio: "microphone", File: "file" });

/** Nothing that a stranger sent is fetched or decoded. @param {Message} message */
const canOpen = (message) => isSent(message) && !isRequest(message.conversation);

/** @param {Message} message */
export function hasPreview(message) {
  const { file } = message;
  return Boolean(message.has_thumbnail && file?.width && file.height && canView(file) && canOpen(message));
}

/** @param {Message} message @param {Attachment} file */
export function attachment(message, file) {
  if (hasPreview(message)) return photo(message, file);
  if (!canOpen(message) || !canPlay(file)) return fileCard(message, file);
  if (isVoiceNote(file)) return messagePlayer(message, file, "voice note");
  return [fileCard(message, file), messagePlayer(message, file, undirected(file.name))];
}

/** For a message that has a preview. @param {Message} message @param {Attachment} file @param {Browsing} [browsing] */
export function photo(message, file, browsing) {
  const width = file.width ?? 0;
  const height = file.height ?? 0;

  // Sized before it loads, so that nothing moves when it does.
  const scale = Math.min(1, THUMBNAIL.side / Math.max(width, height));
  const fit = (/** @type {number} */ length) => Math.max(THUMBNAIL.least, Math.round(length * scale));
  const kind = fileKind(file);
  const picture = h("img", { width: fit(width), height: fit(height), alt: `${kind}: ${undirected(file.name)}` });
  const mark = kind === "Video" && h("span.video-mark", icon("video"));
  const waiting = h("span.photo-waiting", { "aria-hidden": "true" });
  const frame = h(
    "button.photo",
    { onclick: () => openViewer(message, picture.src, browsing) },
    picture,
    mark,
    waiting,
  );
  const giveUp = () => frame.replaceWith(fileCard(message, file));
  picture.onerror = giveUp;
  picture.onload = () => waiting.remove();
  loadThumbnail(message, picture, {
    onDelay: () => fill(waiting, icon("picture"), "Waiting for the server"),
    onFailure: giveUp,
  });
  return frame;
}

/** @param {Message} message @param {Attachment} file */
function fileCard(message, file) {
  if (!canOpen(message)) return h("div.file", fileFacts(file));
  const action = canView(file)
    ? { title: "Open", onclick: () => openViewer(message) }
    : { title: "Save", onclick: () => saveAttachment(message) };
  return h("button.file", action, fileFacts(file));
}

/** @param {Pick<Attachment, "name" | "size" | "content_type"> & Partial<Attachment>} file */
export function fileFacts(file) {
  const kind = fileKind(file);
  const facts = [kind !== "File" && kind, file.width && `${file.width} × ${file.height}`, size(file.size)];
  return [
    h("span.file-icon", icon(ICONS[kind])),
    h(
      "span",
      h("bdi.file-name", undirected(file.name) || kind),
      h("span.file-size", facts.filter(Boolean).join(" · ")),
    ),
  ];
}
