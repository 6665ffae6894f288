// The fields that every way of setting a device up shares.

import { browserDevice, deviceNumber, refusal } from "../api.js";
import { appAddress, invitation } from "../invitation.js";
import { standing } from "../live.js";
import { button, h } from "../ui/dom.js";
import { field } from "../ui/form.js";
import { scanButton } from "../ui/scanner.js";

/** A sheet is a few hundred bytes. */
const LONGEST_SHEET = 64 * 1024;

export function newDeviceFields() {
  const local = standing.value?.local?.server;
  // A server that serves the app is the likeliest one to be meant.
  const likely = local ?? invitation.server ?? (browserDevice && appAddress.slice(0, -1));
  const server = field("Server", { value: likely, placeholder: "https://chat.example.org", inputmode: "url" });
  const name = field("Name of this device", { value: usualName(), hint: "Only your own devices see it." });
  const summary = h("summary", local ? "Server and device name" : "Device name");
  const more = h("details", summary, h("div.stack", local && server.element, name.element));
  // The browser cannot point at an empty field that is folded away.
  more.addEventListener("invalid", () => (more.open = true), { capture: true });
  return {
    element: h("div.stack", !local && server.element, more),
    server: server.input,
    values: () => ({ server: server.input.value.trim(), device_name: name.input.value }),
  };
}

function usualName() {
  const handheld = /iPhone|iPad|Android/.exec(navigator.userAgent)?.[0];
  return handheld ?? `${/Windows|Mac|Linux/.exec(navigator.userAgent)?.[0] ?? "This"} computer`;
}

/** Words for the newcomer's tour of `up`, which goes on in the sidebar. @param {string} words */
export const tourHint = (words) => deviceNumber === 1 && standing.value?.local?.toured === false && h("p.hint", words);

/** A field for the recovery code or a share, which also takes a saved sheet. */
export function codeField(label = "Recovery code") {
  const hint = "Capitals, dashes and spaces do not matter.";
  const code = field(label, { rows: 2, class: "input code", hint });
  const onchange = async () => {
    const [file] = picker.files ?? [];
    picker.value = "";
    if (!file) return;
    if (file.size > LONGEST_SHEET)
      throw refusal("too_large", "that file is too long to be a recovery sheet; choose the saved text file");
    code.input.value = await file.text();
    code.input.dispatchEvent(new Event("input"));
  };
  const picker = h("input", { type: "file", accept: ".txt,text/plain", hidden: true, onchange });
  code.element.append(
    h(
      "div.field-actions",
      button("Use a saved sheet…", () => picker.click(), "link"),
      scanButton(code),
    ),
    picker,
  );
  return code;
}
