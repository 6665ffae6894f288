// The app on this device: its notifications, and in a browser its password, its storage and where it came from.

/** @import { BrowserDevice } from "../types.js" */
import { askForPermission, permission } from "../alerts.js";
import { browserDevice, refusal } from "../api.js";
import { saveDrafts } from "../chat/drafts.js";
import { install, isInIphoneTab, isPersistent, pushProblem } from "../installed.js";
import { ask } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { field } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { toast } from "../ui/toast.js";

/** @param {AbortSignal} life */
export function appSection(life) {
  const element = h("ul.items");
  const draw = async () => {
    const device = browserDevice;
    fill(
      element,
      notifications(),
      device && [password(device, await device.hasPassword(), draw), storage(), origin(device)],
    );
  };
  for (const cell of [permission, pushProblem, isPersistent, install]) cell.follow(life, draw);
  return element;
}

function notifications() {
  const whileOpen = "They come only while a tab is open.";
  const states = {
    default: "Off.",
    denied: "The browser blocks them. Allow them in its settings for this site.",
    unsupported: isInIphoneTab ? "They need Heirloom on the home screen." : "This browser has none.",
    granted: !browserDevice
      ? `On. ${whileOpen}`
      : pushProblem.value
        ? `On. ${whileOpen} ${pushProblem.value}`
        : "On. While Heirloom is closed they say only “New message”.",
  };
  const state = /** @type {keyof typeof states} */ (permission.value);
  return item(icon("bell"), "Notifications", states[state], state === "default" && button("Turn on", askForPermission));
}

/** @param {BrowserDevice} device @param {boolean} hasOne @param {() => unknown} onChange */
function password(device, hasOne, onChange) {
  const change = (/** @type {boolean} */ wantsOne) => async () => {
    if (await askForPassword(device, hasOne, wantsOne)) onChange();
  };
  return item(
    icon("lock"),
    "Device password",
    hasOne
      ? "Heirloom asks for it at each start. Notifications show no text."
      : "None. Whoever can use this browser, or copy its files, can read your messages.",
    button(hasOne ? "Change" : "Set", change(true)),
    hasOne && button("Remove", change(false)),
  );
}

/** @param {BrowserDevice} device @param {boolean} hasOne @param {boolean} wantsOne */
function askForPassword(device, hasOne, wantsOne) {
  const secret = (/** @type {string} */ label) => field(label, { type: "password" });
  const old = hasOne ? secret("Current password") : undefined;
  const next = wantsOne ? secret("New password") : undefined;
  const again = wantsOne ? secret("New password again") : undefined;
  const lead = wantsOne && h("p", "It locks only this browser’s copy. If you forget it, erase the device and restore.");
  const title = wantsOne ? "Set a device password" : "Remove the device password";
  const content = [lead, old?.element, next?.element, again?.element];
  return ask(title, content, { submit: wantsOne ? "Set password" : "Remove password" }, async () => {
    if (next?.input.value !== again?.input.value) throw refusal("bad_input", "the two differ; type them again");
    if (next?.input.value.trim() === "") throw refusal("bad_input", "the password is blank; type one");
    await saveDrafts();
    await device.changePassword(old?.input.value, next?.input.value);
    toast(wantsOne ? "The password is set." : "The password is removed.");
  });
}

function storage() {
  const state = isPersistent.value
    ? "The browser keeps this device until you clear its data."
    : "The browser may clear this device when space runs low, when a private window closes, or after a time unused. A restore brings everything back. Adding Heirloom to the home screen makes that less likely.";
  return item(icon("download"), "Storage", state, install.value && button("Install", install.value));
}

/** @param {BrowserDevice} device */
function origin({ build }) {
  return item(icon("server"), `From ${location.origin}`, [
    "Whoever runs that site chooses this app’s code, and so is trusted with your keys.",
    h("br"),
    h("span.address", `Build ${build}`),
  ]);
}
