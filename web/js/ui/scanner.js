// Reads a QR code from the camera, or from a picture. No frame is kept or sent anywhere.

/** @import { BrowserDevice } from "../types.js" */
/** @import { Field } from "./form.js" */
import { browserDevice } from "../api.js";
import { drawn } from "../browser/pictures.js";
import { openDialog } from "./dialog.js";
import { button, fill, h } from "./dom.js";
import { note } from "./form.js";

const FRAME_PAUSE_MS = 150;
const FRAME_SIDE = 960;
/** A code may fill a photo or be a small part of it, and each size suits one of those. */
const PICTURE_SIDES = [1600, 800, 3200];

/** A button that fills `field` from a QR code, on a device that can read one. @param {Field} field */
export function scanButton({ input }) {
  const device = browserDevice;
  const take = (/** @type {string} */ text) => {
    input.value = text;
    input.dispatchEvent(new Event("input"));
  };
  return device && button("Scan a QR code…", () => openScanner(device, take), "link");
}

/** @param {BrowserDevice} device @param {(text: string) => void} onText */
function openScanner(device, onText) {
  openDialog("Scan a QR code", ({ close, life }) => {
    const video = h("video.camera", { autoplay: true, playsinline: true, "aria-label": "What the camera sees" });
    const problem = h("div", { role: "alert" });
    /** @param {CanvasImageSource} source @param {number} width @param {number} height @param {number} side */
    const read = async (source, width, height, side) => {
      const canvas = drawn(source, width, height, side);
      const text = await device.readQrCode(canvas.getImageData(0, 0, canvas.canvas.width, canvas.canvas.height));
      if (!text || life.aborted) return false;
      onText(text);
      close();
      return true;
    };

    const watch = async () => {
      while (!life.aborted) {
        if (video.videoWidth > 0) await read(video, video.videoWidth, video.videoHeight, FRAME_SIDE);
        await new Promise((resolve) => setTimeout(resolve, FRAME_PAUSE_MS));
      }
    };
    startCamera(video, life).then(watch, () => {
      video.remove();
      const words = "There is no camera, or Heirloom may not use it. Choose a picture of the code, or type it.";
      fill(problem, note("warning", words));
    });

    const onchange = async () => {
      const [file] = picker.files ?? [];
      picker.value = "";
      if (!file) return;
      const picture = await createImageBitmap(file).catch(() => null);
      for (const side of PICTURE_SIDES) {
        if (picture && (await read(picture, picture.width, picture.height, side))) return;
      }
      fill(problem, note("problem", "No QR code can be read in that picture. Try a sharper one, or type the code."));
    };
    const picker = h("input", { type: "file", accept: "image/*", hidden: true, onchange });
    const choose = button("Choose a picture…", () => picker.click());
    return [video, problem, h("div.buttons", choose, picker)];
  });
}

/** @param {HTMLVideoElement} video @param {AbortSignal} life */
async function startCamera(video, life) {
  const camera = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: 1280 } });
  const stop = () => camera.getTracks().forEach((track) => track.stop());
  if (life.aborted) return stop();
  life.addEventListener("abort", stop);
  video.srcObject = camera;
}
