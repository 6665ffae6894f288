// The fields that every way of setting a device up shares.

import { deviceNumber, refusal } from "../api.js";
import { standing } from "../live.js";
import { button, h } from "../ui/dom.js";
import { field } from "../ui/form.js";

/** A sheet is a few hundred bytes. */
const LONGEST_SHEET = 64 * 1024;

export function newDeviceFields() {
  const local = standing.value?.local?.server;
  const server = field("Server", { value: local, placeholder: "https://chat.example.org", inputmode: "url" });
  const system = /Windows|Mac|Linux/.exec(navigator.userAgent)?.[0] ?? "This";
  const name = field("Name of this device", { value: `${system} computer`, hint: "Only your own devices see it." });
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

/** Words for the newcomer's tour of `up`, which goes on in the sidebar. @param {string} words */
export const tourHint = (words) => deviceNumber === 1 && standing.value?.local?.toured === false && h("p.hint", words);

/** A field for the recovery code, which also takes a saved sheet. */
export function codeField() {
  const hint = "Capitals, dashes and spaces do not matter.";
  const code = field("Recovery code", { rows: 2, class: "input code", hint });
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
    button("Use a saved sheet…", () => picker.click(), "link"),
    picker,
  );
  return code;
}
