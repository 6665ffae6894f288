// Playing voice notes and audio files. One sound plays at a time, in an element that is on no screen, so it goes on
// while its message is drawn again or scrolls away.

/** @import { Attachment, Message } from "../types.js" */
import { download, messageKey } from "../api.js";
import { succession } from "../cell.js";
import { duration } from "../format.js";
import { watchMessage } from "../live.js";
import { readWhole } from "../streams.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";

/** The types that a sender may give, and what the browser is then told. @type {Map<string, string>} */
const AUDIO_TYPES = new Map([
  ...["webm", "ogg", "mpeg", "mp4", "aac", "wav", "flac"].map(
    (it) => /** @type {const} */ ([`audio/${it}`, `audio/${it}`]),
  ),
  ["audio/m4a", "audio/mp4"],
  ["audio/x-m4a", "audio/mp4"],
]);
const LARGEST_AUDIO = 250_000_000;

/**
 * @typedef {object} Sound
 * @property {string} key It tells this sound from every other.
 * @property {string} label
 * @property {number | null} ms Its length, if that is known before it is loaded.
 * @property {(life: AbortSignal) => Promise<Blob>} load
 */

const audio = new Audio();
const nextLife = succession();
/** @type {{ key: string, isLoaded: boolean } | null} */
let current = null;
/** Draws each player's controls again. @type {WeakMap<Element, () => void>} */
const drawings = new WeakMap();

for (const type of ["play", "pause", "timeupdate", "durationchange"]) audio.addEventListener(type, drawCurrent);
audio.addEventListener("ended", stopPlaying);

function drawCurrent() {
  for (const element of document.querySelectorAll(".player.current")) drawings.get(element)?.();
}

export function stopPlaying() {
  nextLife();
  current = null;
  audio.pause();
  URL.revokeObjectURL(audio.src);
  audio.removeAttribute("src");
  audio.load();
  drawCurrent();
}

/** @param {Sound} sound @param {() => void} draw */
async function toggle(sound, draw) {
  if (current?.key === sound.key) {
    if (!current.isLoaded) return stopPlaying();
    return audio.paused ? play() : audio.pause();
  }
  stopPlaying();
  const life = nextLife();
  current = { key: sound.key, isLoaded: false };
  draw();
  try {
    const bytes = await sound.load(life);
    if (life.aborted) return;
    audio.src = URL.createObjectURL(bytes);
    current.isLoaded = true;
  } catch (error) {
    if (life.aborted) return;
    stopPlaying();
    throw error;
  }
  await play();
}

async function play() {
  try {
    await audio.play();
  } catch (error) {
    // Otherwise it was paused at once, or the browser wants a fresh tap after the wait for the file.
    if (/** @type {Error} */ (error).name !== "NotSupportedError") return drawCurrent();
    stopPlaying();
    toast("This browser cannot play that. Save it to open it.");
  }
}

/** @param {Sound} sound */
export function player(sound) {
  const control = h("button.icon-button", { type: "button", name: "play", onclick: () => toggle(sound, draw) });
  const position = h("input", {
    type: "range",
    min: 0,
    step: "any",
    value: 0,
    "aria-label": `Position in ${sound.label}`,
  });
  const time = h("span.player-time");
  const element = h("div.player", control, position, time);
  position.oninput = () => (audio.currentTime = position.valueAsNumber);

  let drawnState = "";
  const draw = () => {
    const isCurrent = current?.key === sound.key;
    const isLoaded = isCurrent && Boolean(current?.isLoaded);
    const state = isLoaded && !audio.paused ? "Pause" : isCurrent && !isLoaded ? "Stop fetching" : "Play";
    // A browser's own recordings do not say how long they are.
    const length = isLoaded && Number.isFinite(audio.duration) ? audio.duration : (sound.ms ?? 0) / 1000;
    const at = isLoaded ? audio.currentTime : 0;
    element.classList.toggle("current", isCurrent);
    if (state !== drawnState) {
      drawnState = state;
      control.ariaLabel = `${state} ${sound.label}`;
      fill(control, state === "Stop fetching" ? h("span.spinner") : icon(state === "Play" ? "play" : "pause"));
    }
    position.disabled = !isLoaded || length === 0;
    position.max = String(length || 1);
    position.valueAsNumber = at;
    position.ariaValueText = duration(at * 1000);
    time.textContent = isLoaded ? duration(at * 1000) : length ? duration(length * 1000) : "";
  };
  drawings.set(element, draw);
  draw();
  return element;
}

/** @param {Attachment} file */
export const canPlay = (file) => AUDIO_TYPES.has(file.content_type) && file.size <= LARGEST_AUDIO;

/** Nothing is fetched or decoded until it is played. @param {Message} message @param {Attachment} file @param {string} label */
export function messagePlayer(message, file, label) {
  const load = async (/** @type {AbortSignal} */ life) => {
    watchMessage(message, life, (now) => now?.file || stopPlaying());
    const bytes = await readWhole(await download(message, false));
    return new Blob([bytes], { type: AUDIO_TYPES.get(file.content_type) });
  };
  return player({ key: `${message.conversation} ${messageKey(message)}`, label, ms: file.voice_ms, load });
}
