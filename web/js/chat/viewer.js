// A photo or a video, at full size.

/** @import { Attachment, Message } from "../types.js" */
import { isPassing } from "../api.js";
import { fileKind, undirected } from "../format.js";
import { nextChance, watchMessage } from "../live.js";
import { readWhole } from "../streams.js";
import { openDialog } from "../ui/dialog.js";
import { button, fill, h, saveAs } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { explain, toast } from "../ui/toast.js";
import { fetchShowing, fileName, saveAttachment } from "./saving.js";

/** SVG is not here: opened in a tab of its own, it is a page. */
const PICTURE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp", "image/avif", "image/heic", "image/heif"];
const VIDEO_TYPES = ["video/mp4", "video/quicktime"];
const LARGEST_PICTURE = 50_000_000;
const LARGEST_VIDEO = 250_000_000;
/** A small picture grows at least this many times when it is zoomed. */
const LEAST_ZOOM = 2;

/** @param {Attachment} file */
export const canView = ({ content_type: type, size }) =>
  (PICTURE_TYPES.includes(type) && size <= LARGEST_PICTURE) || (VIDEO_TYPES.includes(type) && size <= LARGEST_VIDEO);

/** @param {Message} message @param {Attachment} file @param {string} [preview] A thumbnail's address. */
export function openViewer(message, file, preview) {
  const kind = fileKind(file);
  openDialog(
    undirected(file.name) || kind,
    ({ close, life }) => {
      const dimensions = { width: file.width, height: file.height };
      const media =
        kind === "Video"
          ? h("video", { controls: true, playsinline: true, hidden: true, ...dimensions })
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
      return [frame, status, h("div.buttons", zoom, button([icon("download"), "Save"], save))];
    },
    "viewer",
  );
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
