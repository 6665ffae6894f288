// The recovery sheet, shown for as long as the device holds a code that the user has not proved to have kept.

import { browserDevice, call } from "../api.js";
import { dateAndTime } from "../format.js";
import { appAddress } from "../invitation.js";
import { me } from "../live.js";
import { button, fill, h, logo, panel, saveAs } from "../ui/dom.js";
import { form, note } from "../ui/form.js";
import { icon, qrCode } from "../ui/icons.js";
import { codeField, tourHint } from "./new-device.js";

export function sheetScreen() {
  const element = h("main.setup");
  const showSheet = async () => {
    const { code, qr, text, ready_at } = await call("sheet", {});
    const inBrowser = `\nOr, on a phone or in any browser, open ${appAddress} and choose "Restore my account".\n`;
    const copy = new File([text, browserDevice ? inBrowser : ""], `heirloom-recovery-${me()?.name}.txt`, {
      type: "text/plain",
    });
    const save = () => saveAs(copy, copy.name);
    const shared = { files: [copy] };
    const wide = panel(
      "Keep your recovery sheet",
      h("p.lead", "If you lose every device, this brings back all your history. Nobody can send you another copy."),
      sheet(code, qr, ready_at),
      h(
        "div.buttons",
        button([icon("note"), "Print"], () => print()),
        button([icon("download"), "Save as a file"], save),
        navigator.canShare?.(shared) && button([icon("send"), "Share"], () => navigator.share(shared)),
        button("I have kept it", showCheck, "primary"),
      ),
      browserDevice && h("p.hint", "Keep it away from this device: a copy here is lost with it."),
      tourHint("Step 2 of 6. Save it as a file: you will need it in a few minutes."),
    );
    wide.classList.add("wide");
    fill(element, wide);
    wide.querySelector("h1")?.focus();
  };
  const showCheck = () => {
    const code = codeField();
    const check = () => call("confirm_sheet", { code: code.input.value });
    fill(
      element,
      panel(
        "Check your copy",
        h(
          "p.lead",
          "Give the code from the copy that you kept. This device then forgets it, so that a thief cannot find it here.",
        ),
        form(code.element, { submit: "Check", beside: button("Show the sheet again", showSheet) }, check),
      ),
    );
    code.input.focus();
  };
  showSheet();
  return element;
}

/** @param {string} code @param {string[]} qr @param {string | null} readyAt */
function sheet(code, qr, readyAt) {
  const { name, server } = me() ?? {};
  return h(
    "article.sheet",
    h("h2", logo(), "Heirloom recovery sheet"),
    // On the sheet itself, so that it is printed too.
    readyAt &&
      note(
        "warning",
        `Pending: this code works only from ${dateAndTime(readyAt)}, unless it is cancelled first. Keep your earlier sheet until you have checked this one.`,
      ),
    h(
      "div.sheet-keys",
      h(
        "dl",
        [h("dt", "Name"), h("dd", name)],
        [h("dt", "Server"), h("dd", server)],
        [
          h("dt", "Recovery code"),
          h(
            "dd.code",
            code.split(/\W/).map((group) => [h("span", group), " "]),
          ),
        ],
      ),
      qrCode(qr, "The recovery code as a QR code"),
    ),
    h("h3", "If you lose every device"),
    h(
      "ol",
      browserDevice
        ? h("li", `On a new one, open ${appAddress} in a browser.`)
        : h("li", "Install Heirloom on a new one, and run ", h("code", "heirloom app"), "."),
      h("li", "Choose “Restore my account”, and give the code and the server."),
      h("li", "If a device was stolen, tick the box that says so."),
    ),
    h(
      "p",
      h("strong", "Whoever has this code can read all your messages. "),
      "Nobody will ever need to ask you for it.",
    ),
  );
}
