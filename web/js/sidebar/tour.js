// Leads a newcomer to `up` through losing a device. Each step is read off the real state, so none can be out of step.

/** @import { Child } from "../types.js" */
import { call, deviceNumber, openDevice } from "../api.js";
import { inbox, me, standing } from "../live.js";
import { wipe } from "../settings/account.js";
import { button, fill, h, iconButton } from "../ui/dom.js";
import { writeTo } from "./new-chat.js";

const STEPS = 6;

/** @param {AbortSignal} life */
export function tour(life) {
  const element = h("aside.tour", { "aria-label": "Tour", "aria-live": "polite", hidden: true });
  const local = standing.value?.local;
  if (!local || local.toured || local.server !== me()?.server) return element;
  const isRestored = deviceNumber === 1 && me()?.restored;
  if (isRestored) call("end_tour", {});

  let [shown, isClosed] = ["", false];
  const close = () => {
    isClosed = element.hidden = true;
    return call("end_tour", {});
  };
  const draw = () => {
    const step = isRestored ? lastStep(close) : standing.value?.local?.toured ? null : currentStep();
    element.hidden = isClosed || !step;
    if (!step || shown === step[1]) return;
    const [number, title, words, action] = step;
    shown = title;
    fill(
      element,
      h("div.tour-head", h("span", `Step ${number} of ${STEPS}`), iconButton("close", "End the tour", close)),
      h("progress", { value: number, max: STEPS, "aria-hidden": "true" }),
      h("h2", title),
      h("p", words),
      action,
    );
  };
  standing.follow(life, draw);
  inbox.follow(life, draw);
  return element;
}

/** @typedef {[number: number, title: string, words: string, action?: Child]} Step */

/** Making the account and keeping its sheet were the first two. @returns {Step | null} */
function currentStep() {
  const names = standing.value?.local?.names ?? [];
  const other = names.find((name) => name && name !== me()?.name);
  const hasTalked = inbox.value?.some((chat) => chat.members.length > 1);
  if (!inbox.value) return null;
  if (!other && deviceNumber === 1) {
    const open = button("Open a second device", () => openDevice(names.indexOf(null) + 1), "primary");
    return [3, "Find someone to talk to", "A new tab acts as another person’s device. Make an account there.", open];
  }
  if (!other) {
    return [
      5,
      "Write while they are away",
      "The first device is empty. Whatever you send now is there when it is restored.",
    ];
  }
  const request = inbox.value.find((chat) => chat.request && !chat.group && chat.title === other);
  if (request) {
    const words = "A first message waits under Requests, and raises no alert. Open it, and choose Accept.";
    return [4, `Accept ${other}’s request`, words];
  }
  if (!hasTalked) {
    const write = button(`Write to ${other}`, () => writeTo(other), "primary");
    return [4, `Say hello to ${other}`, "Send a few messages each way, and perhaps a photo.", write];
  }
  return deviceNumber === 1
    ? [
        5,
        "Now lose this device",
        "Wipe its keys and messages. Your recovery sheet is all you need to get them back.",
        button("Wipe this device…", wipe, "primary"),
      ]
    : [5, `Go back to ${other}’s tab`, "When you have talked enough, the story goes on there."];
}

/** @param {() => unknown} close @returns {Step} */
function lastStep(close) {
  const words = "The server kept only what it cannot read. Try a search: it runs on this device.";
  return [STEPS, "Everything is back", words, button("Finish", close, "primary")];
}
