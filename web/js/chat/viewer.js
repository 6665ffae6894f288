// A photo or a video, at full size.

/** @import { Attachment, Message } from "../types.js" */
import { isPassing, messageKey } from "../api.js";
import { succession } from "../cell.js";
import { fileKind, undirected } from "../format.js";
import { nextChance, watchMessage } from "../live.js";
import { readWhole } from "../streams.js";
import { openDialog } from "../ui/dialog.js";
import { button, fill, h, iconButton, saveAs } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { explain, toast } from "../ui/toast.js";
import { stopPlaying } from "./player.js";
import { fetchShowing, fileName, saveAttachment } from "./saving.js";

/** SVG is not here: opened in a tab of its own, it is a page. */
const PICTURE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp", "image/avif", "image/heic", "image/heif"];
const VIDEO_TYPES = ["video/mp4", "video/quicktime", "video/webm"];
const LARGEST_PICTURE = 50_000_000;
const LARGEST_VIDEO = 250_000_000;
/** A small picture grows at least this many times when it is zoomed. */
const LEAST_ZOOM = 2;

/** @param {Attachment} file */
export const canView = ({ content_type: type, size }) =>
  (PICTURE_TYPES.includes(type) && size <= LARGEST_PICTURE) || (VIDEO_TYPES.includes(type) && size <= LARGEST_VIDEO);

/**
 * How to go on from one photo.
 * @typedef {object} Browsing
 * @property {() => Message[]} among Its album, or its page of the gallery.
 * @property {(message: Message) => unknown} [locate] Shows a message in its chat.
 */

/** @param {Message} first @param {string} [preview] A thumbnail's address. @param {Browsing} [browsing] */
export function openViewer(first, preview, browsing) {
  const messages = browsing?.among() ?? [first];
  let place = messages.findIndex((it) => messageKey(it) === messageKey(first));
  openDialog(
    "",
    ({ close, life, retitle }) => {
      const element = h("div.stack");
      const nextLife = succession(life);
      const step = (/** @type {number} */ by) => {
        place = (place + by + messages.length) % messages.length;
        show(messages[place] ?? first);
      };
      const show = (/** @type {Message} */ message, /** @type {string | undefined} */ thumbnail = undefined) => {
        const file = /** @type {Attachment} */ (message.file);
        const { stage, buttons } = fullSize(message, file, thumbnail, nextLife(), close);
        const locate = () => {
          close();
          return browsing?.locate?.(message);
        };
        const steps = messages.length > 1 && [
          iconButton("back", "Previous", () => step(-1)),
          h("span.hint", `${place + 1} of ${messages.length}`),
          iconButton("next", "Next", () => step(1)),
        ];
        retitle(undirected(file.name) || fileKind(file));
        fill(
          element,
          stage,
          h("div.buttons", steps && h("div.steps", steps), browsing?.locate && button("Show in chat", locate), buttons),
        );
      };
      const onKey = (/** @type {KeyboardEvent} */ event) => {
        const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        // A video and a zoomed picture have their own use for these keys.
        const isTaken = event.altKey || /** @type {Element} */ (event.target).closest("video, .zoomed");
        if (by && messages.length > 1 && !isTaken) step(by);
      };
      addEventListener("keydown", onKey, { signal: life });
      show(first, preview);
      return element;
    },
    "viewer",
  );
}

/** @param {Message} message @param {Attachment} file @param {string | undefined} preview @param {AbortSignal} life @param {() => void} close */
function fullSize(message, file, preview, life, close) {
  const kind = fileKind(file);
  const dimensions = { width: file.width, height: file.height };
  const media =
    kind === "Video"
      ? h("video", { controls: true, playsinline: true, hidden: true, onplay: stopPlaying, ...dimensions })
      : h("img", { src: preview || null, hidden: !preview, alt: message.text ?? "The photo", ...dimensions });
  const frame = h("div.viewer-frame", media);
  const zoom = media instanceof HTMLImageElement ? zoomButton(media, frame) : null;
  const bar = h("progress", { "aria-label": "Fetching" });
  const status = h("div", { role: "status" });
  /** @type {Blob | undefined} */
  let whole;

  media.onerror = () => {
    frame.remove();
    zoom?.remove();
    fill(status, note("warning", `This browser cannot show this ${kind.toLowerCase()}. Save it to open it.`));
  };
  const load = async () => {
    if (life.aborted) return;
    fill(status, bar);
    try {
      whole = await readWhole(await fetchShowing(message, bar));
    } catch (error) {
      fill(status, note("problem", explain(/** @type {Error} */ (error))));
      if (isPassing(error)) nextChance().then(load);
      return;
    }
    if (life.aborted) return;
    fill(status);
    media.src = URL.createObjectURL(new Blob([whole], { type: file.content_type }));
    media.hidden = false;
    life.addEventListener("abort", () => URL.revokeObjectURL(media.src));
  };
  load();
  watchMessage(message, life, (now) => {
    if (now?.file) return;
    close();
    toast("That message was deleted.");
  });
  const save = () => (whole ? saveAs(whole, fileName(message)) : saveAttachment(message));
  return { stage: [frame, status], buttons: [zoom, button([icon("download"), "Save"], save)] };
}

/** A click on the picture zooms too, towards the place that was clicked. @param {HTMLImageElement} picture @param {HTMLElement} frame */
function zoomButton(picture, frame) {
  const toggle = (across = 0.5, down = 0.5) => {
    const width = Math.max(picture.naturalWidth, LEAST_ZOOM * picture.clientWidth);
    const isZoomed = frame.classList.toggle("zoomed");
    picture.style.width = isZoomed ? `${width}px` : "";
    // The arrow keys can move a zoomed picture only if its frame takes the focus.
    frame.tabIndex = isZoomed ? 0 : -1;
    frame.scrollTo(
      across * frame.scrollWidth - frame.clientWidth / 2,
      down * frame.scrollHeight - frame.clientHeight / 2,
    );
    fill(element, icon("search"), isZoomed ? "Zoom out" : "Zoom in");
  };
  picture.onclick = ({ offsetX, offsetY }) => toggle(offsetX / picture.clientWidth, offsetY / picture.clientHeight);
  /** @type {HTMLElement} */
  const element = button([icon("search"), "Zoom in"], () => toggle());
  return element;
}
