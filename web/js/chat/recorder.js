// Recording a voice note. The finished note joins the draft's files, where it can be heard before it is sent.

/** @import { Draft } from "./drafts.js" */
import { refusal } from "../api.js";
import { duration } from "../format.js";
import { button, fill, h, iconButton } from "../ui/dom.js";
import { toast } from "../ui/toast.js";
import { stopPlaying } from "./player.js";

/** The first that the browser can record is used. The device tells a file's type by its extension. */
const FORMATS = [
  { type: "audio/webm;codecs=opus", extension: "weba" },
  { type: "audio/ogg;codecs=opus", extension: "ogg" },
  { type: "audio/mp4", extension: "m4a" },
];
const BITS_PER_SECOND = 32_000;
/** A microphone that was left on by mistake stops by itself. */
const LONGEST_MINUTES = 30;
const TICK_MS = 250;

export class VoiceNote extends File {
  id = crypto.randomUUID();

  /** @param {Blob[]} parts @param {{ type: string, extension: string }} format @param {number} ms */
  constructor(parts, { type, extension }, ms) {
    super(parts, `Voice note.${extension}`, { type });
    this.ms = ms;
  }
}

async function openMicrophone() {
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: true });
  } catch (error) {
    throw /** @type {Error} */ (error).name === "NotAllowedError"
      ? refusal("microphone", "the browser does not allow the microphone; allow it in its settings for this site")
      : refusal("microphone", "no microphone could be opened; connect one, or close the app that is using it");
  }
}

/**
 * The bar that takes the composer's place while it records.
 * @param {Draft} draft
 * @param {AbortSignal} life When it ends the microphone closes, and the draft keeps what was said.
 * @param {() => unknown} onEnd
 */
export function recorder(draft, life, onEnd) {
  const element = h("div.recorder", { role: "group", "aria-label": "Recording" });
  /** Ends the recording that is under way, and keeps it. */
  let finish = () => {};
  life.addEventListener("abort", () => finish());

  const start = async () => {
    const format = FORMATS.find((it) => globalThis.MediaRecorder?.isTypeSupported(it.type));
    if (!format) throw refusal("microphone", "this browser cannot record sound; attach a recording as a file");
    const microphone = await openMicrophone();
    const release = () => microphone.getTracks().forEach((track) => track.stop());
    if (life.aborted) return release();
    stopPlaying();

    const recording = new MediaRecorder(microphone, { mimeType: format.type, audioBitsPerSecond: BITS_PER_SECOND });
    const began = performance.now();
    const elapsed = () => Math.round(performance.now() - began);
    /** @type {Blob[]} */
    const parts = [];
    let isWanted = true;
    const time = h("span", { role: "timer" }, duration(0));
    const ticking = setInterval(() => {
      time.textContent = duration(elapsed());
      if (elapsed() < LONGEST_MINUTES * 60_000) return;
      recording.stop();
      toast(`A voice note ends after ${LONGEST_MINUTES} minutes.`);
    }, TICK_MS);

    recording.ondataavailable = ({ data }) => parts.push(data);
    // This also comes when the microphone is unplugged, or the recorder fails.
    recording.onstop = () => {
      clearInterval(ticking);
      release();
      fill(element);
      const note = new VoiceNote(parts, format, elapsed());
      if (isWanted && note.size === 0) toast("Nothing was recorded.");
      const added = isWanted && note.size > 0 ? [note] : [];
      draft.change({ isRecording: false, files: [...draft.state.value.files, ...added] });
      if (!life.aborted) onEnd();
    };
    finish = () => recording.stop();
    const discard = () => {
      isWanted = false;
      recording.stop();
    };
    const stop = button("Stop", finish, "primary");
    recording.start();
    fill(element, iconButton("trash", "Discard the recording", discard), h("p", "Recording ", time), stop);
    draft.change({ isRecording: true });
    stop.focus();
  };
  return { element, start, finish: () => finish() };
}
