// The pictures of people and groups: showing them, and choosing one.

/** @import { ChatHeading } from "../types.js" */
import { call, refusal } from "../api.js";
import { isNotes, quoted } from "../format.js";
import { fromHex, hex } from "../hex.js";
import { findPerson } from "../live.js";
import { labelOf } from "../names.js";
import { button, h, portrait, whileBusy } from "./dom.js";
import { icon } from "./icons.js";

/** The device keeps 160 pixels. Twice that lets it scale smoothly, and keeps the call small. */
const UPLOAD_SIDE = 320;

/** The newest picture of each person and group, by `@name` or id. @type {Map<string, { revision: number, address: Promise<string | null> }>} */
const pictures = new Map();

/** A person's picture, or their initial. @param {string} name */
export function face(name) {
  const [initial = ""] = labelOf(name);
  const element = portrait(name, initial.toUpperCase());
  const revision = findPerson(name)?.picture ?? null;
  if (revision !== null) cover(element, `@${name}`, revision, () => call("picture", { name }));
  return element;
}

/** A group's always has the group's mark, so that no title or picture makes it pass for a person. @param {ChatHeading} chat */
export function avatar(chat) {
  const { title, conversation, picture = null } = chat;
  if (isNotes(chat)) return portrait(title, icon("note"));
  if (!chat.group) return chat.request ? portrait(title) : face(title);
  const element = portrait(title, icon("people"));
  if (conversation && picture !== null && !chat.request) {
    cover(element, conversation, picture, () => call("group_picture", { chat: conversation }));
  }
  return element;
}

/** @param {HTMLElement} element @param {string} owner @param {number} revision @param {() => Promise<string | null>} fetch */
async function cover(element, owner, revision, fetch) {
  let known = pictures.get(owner);
  if (known?.revision !== revision) {
    forget(owner);
    known = { revision, address: fetch().then(addressOf, () => null) };
    pictures.set(owner, known);
  }
  const address = await known.address;
  if (!address) {
    // The initial stays, and the next drawing asks again.
    if (pictures.get(owner) === known) pictures.delete(owner);
    return;
  }
  const picture = h("img", { src: address, alt: "" });
  picture.onerror = () => picture.remove();
  element.prepend(picture);
}

/** @param {string | null} jpeg In hex. */
const addressOf = (jpeg) => jpeg && URL.createObjectURL(new Blob([fromHex(jpeg)], { type: "image/jpeg" }));

/** @param {string} owner */
function forget(owner) {
  pictures.get(owner)?.address.then((address) => address && URL.revokeObjectURL(address));
  pictures.delete(owner);
}

export function forgetFaces() {
  for (const owner of pictures.keys()) forget(owner);
}

/** A button that asks for a picture, and hands it on in hex. @param {string} label @param {(picture: string) => unknown} save */
export function pictureButton(label, save) {
  const onchange = () => {
    const file = picker.files?.[0];
    picker.value = "";
    if (file) whileBusy(choose, async () => save(await squareOf(file)));
  };
  /** @type {HTMLInputElement} */
  const picker = h("input", { type: "file", accept: "image/*", hidden: true, onchange });
  const choose = button([icon("picture"), label], () => picker.click());
  return [choose, picker];
}

/** The middle of a picture, as a small JPEG in hex. Drawing it anew leaves its metadata behind. @param {File} file */
async function squareOf(file) {
  const source = await createImageBitmap(file).catch(() => {
    throw refusal("bad_input", `this browser cannot read ${quoted(file.name)} as a picture; choose a JPEG or a PNG`);
  });
  const side = Math.min(source.width, source.height);
  const left = (source.width - side) / 2;
  const top = (source.height - side) / 2;
  const canvas = new OffscreenCanvas(UPLOAD_SIDE, UPLOAD_SIDE);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  // A JPEG has no transparency, and would make it black.
  context.fillStyle = "#fff";
  context.fillRect(0, 0, UPLOAD_SIDE, UPLOAD_SIDE);
  context.imageSmoothingQuality = "high";
  context.drawImage(source, left, top, side, side, 0, 0, UPLOAD_SIDE, UPLOAD_SIDE);
  source.close();
  const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
  return hex(await jpeg.arrayBuffer());
}
