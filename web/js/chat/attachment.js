// Photos and files. A sender chose their bytes and their type, so they are only ever shown in an <img>, or saved.

/** @import { Attachment, Message, Sent } from "../types.js" */
import { download } from "../api.js";
import { size, undirected } from "../format.js";
import { openDialog } from "../ui/dialog.js";
import { button, h, saveAs, whileBusy } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { isSent } from "./window.js";

/** SVG is not here: opened in a tab of its own, it is a page. */
const PICTURE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const LARGEST_PICTURE = 50_000_000;
const THUMBNAIL = { side: 300, least: 120 };
const KEPT_THUMBNAILS = 400;

/** Addresses of thumbnails, the most recently used last. @type {Map<string, Promise<string>>} */
const thumbnails = new Map();

/** A thumbnail is fetched only as it nears the view, so that a page of photos does not hold up the next page. */
const NEAR = "near";
const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((it) => it.isIntersecting)) {
      nearness.unobserve(target);
      target.dispatchEvent(new Event(NEAR));
    }
  },
  { scrollMargin: "600px" },
);

/** @param {Blob} bytes @param {string} type */
const pictureAddress = (bytes, type) => URL.createObjectURL(new Blob([bytes], { type }));

export function forgetThumbnails(kept = 0) {
  for (const [key, address] of thumbnails) {
    if (thumbnails.size <= kept) break;
    thumbnails.delete(key);
    address.then(URL.revokeObjectURL, () => {});
  }
}

/** @param {Sent} message */
function thumbnail(message) {
  const key = `${message.conversation} ${message.from_account} ${message.id}`;
  const address = thumbnails.get(key) ?? download(message, true).then((bytes) => pictureAddress(bytes, "image/jpeg"));
  thumbnails.delete(key);
  thumbnails.set(key, address);
  address.catch(() => thumbnails.delete(key));
  forgetThumbnails(KEPT_THUMBNAILS);
  return address;
}

/** @param {Message} message */
const fileName = (message) => message.safe_file_name ?? "file";

/** @param {Sent} message */
export async function saveAttachment(message) {
  saveAs(await download(message, false), fileName(message));
}

/** @param {Message} message @param {Attachment} file */
export function attachment(message, file) {
  const { width, height } = file;
  const isPicture = message.has_thumbnail && PICTURE_TYPES.includes(file.content_type) && file.size <= LARGEST_PICTURE;
  if (!isPicture || !width || !height || !isSent(message)) return fileCard(message, file);

  // Sized before it loads, so that nothing moves when it does.
  const scale = Math.min(1, THUMBNAIL.side / Math.max(width, height));
  const fit = (/** @type {number} */ length) => Math.max(THUMBNAIL.least, Math.round(length * scale));
  const picture = h("img", { width: fit(width), height: fit(height), alt: `Photo: ${undirected(file.name)}` });
  const frame = h("button.photo", { onclick: () => view(message, file, picture.src) }, picture);
  const giveUp = () => frame.replaceWith(fileCard(message, file));
  picture.onerror = giveUp;
  picture.addEventListener(NEAR, () => thumbnail(message).then((address) => (picture.src = address), giveUp));
  nearness.observe(picture);
  return frame;
}

/** @param {Message} message @param {Attachment} file */
function fileCard(message, file) {
  const onclick = () => isSent(message) && whileBusy(card, () => saveAttachment(message));
  /** @type {HTMLElement} */
  const card = h(
    "button.file",
    { onclick, disabled: !isSent(message), title: "Save" },
    h("span.file-icon", icon("file")),
    h("span", h("bdi.file-name", undirected(file.name) || "File"), h("span.file-size", size(file.size))),
  );
  return card;
}

/** @param {Sent} message @param {Attachment} file @param {string} preview */
function view(message, file, preview) {
  openDialog(
    undirected(file.name) || "Photo",
    ({ life }) => {
      const picture = h("img.full-photo", {
        src: preview,
        alt: message.text ?? "The photo",
        width: file.width,
        height: file.height,
      });
      const bytes = download(message, false);
      bytes.then((whole) => {
        if (life.aborted) return;
        picture.src = pictureAddress(whole, file.content_type);
        life.addEventListener("abort", () => URL.revokeObjectURL(picture.src));
      });
      return [
        picture,
        h(
          "div.buttons",
          button([icon("download"), "Save"], async () => saveAs(await bytes, fileName(message))),
        ),
      ];
    },
    "viewer",
  );
}
