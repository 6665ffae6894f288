// What the browser's own decoders make of a picture or a video.

const PREVIEW_SIDE = 640;
/** A decoder that is stuck must not hold a message up. */
const DECODE_PATIENCE_MS = 5000;
/** The SDK makes the thumbnails of the other kinds by itself. */
const UNDECODED = /^(video\/|image\/(hei[cf]|avif))/;

/** On a new canvas, no larger than `side` either way. @param {CanvasImageSource} source @param {number} width @param {number} height @param {number} side */
export function drawn(source, width, height, side) {
  const scale = Math.min(1, side / Math.max(width, height));
  const canvas = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.drawImage(source, 0, 0, canvas.width, canvas.height);
  return context;
}

/** A small picture of a file that only the browser may be able to decode. @param {File} file @returns {Promise<Uint8Array | undefined>} */
export async function previewOf(file) {
  if (!UNDECODED.test(file.type)) return undefined;
  const address = URL.createObjectURL(file);
  try {
    const decoding = file.type.startsWith("video/") ? firstFrame(address) : wholePicture(file);
    const canvas = await Promise.race([decoding, new Promise((_, reject) => setTimeout(reject, DECODE_PATIENCE_MS))]);
    const picture = await /** @type {OffscreenCanvas} */ (canvas).convertToBlob({ type: "image/png" });
    return new Uint8Array(await picture.arrayBuffer());
  } catch {
    // The file goes without a thumbnail.
    return undefined;
  } finally {
    URL.revokeObjectURL(address);
  }
}

/** @param {File} file */
async function wholePicture(file) {
  const picture = await createImageBitmap(file);
  return drawn(picture, picture.width, picture.height, PREVIEW_SIDE).canvas;
}

/** @param {string} address */
async function firstFrame(address) {
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true, preload: "auto" });
  await new Promise((resolve, reject) => {
    video.onerror = reject;
    video.onseeked = resolve;
    // Seeking makes every browser decode a frame, and a recording's very first one is often black.
    video.onloadedmetadata = () => (video.currentTime = 0.1);
    video.src = address;
  });
  return drawn(video, video.videoWidth, video.videoHeight, PREVIEW_SIDE).canvas;
}
