// Share sheets, shown for as long as the device holds any that the user has not said to have kept.

/** @import { ShareSheet } from "../types.js" */
import { browserDevice, call } from "../api.js";
import { dateAndTime } from "../format.js";
import { appAddress } from "../invitation.js";
import { me } from "../live.js";
import { ask } from "../ui/dialog.js";
import { button, fill, h, logo, panel, saveAs } from "../ui/dom.js";
import { icon, qrCode } from "../ui/icons.js";

export function shareSheetsScreen() {
  const element = h("main.setup");
  const forget = () =>
    ask(
      "Have you kept every sheet?",
      h("p", "This device then forgets them, so that a thief cannot find them here. Nobody can show them again."),
      { submit: "Forget them here" },
      () => call("confirm_share_sheets", {}),
    );
  call("share_sheets", {}).then((sheets) => {
    const wide = panel(
      "Hand out your share sheets",
      h("p.lead", "Each prints on a page of its own. Give each to a different person, by hand."),
      sheets.map((it) => [sheet(it), h("div.buttons", saveButton(it))]),
      h(
        "div.buttons",
        button([icon("note"), "Print"], () => print()),
        button("I have kept them", forget, "primary"),
      ),
    );
    wide.classList.add("wide");
    fill(element, wide);
    wide.querySelector("h1")?.focus();
  });
  return element;
}

/** @param {ShareSheet} sheet */
function saveButton({ role, number, text }) {
  const save = () => saveAs(text, `${role}-${me()?.name}-share-${number}.txt`);
  return button([icon("download"), `Save share ${number} as a file`], save);
}

/** @param {ShareSheet} sheet */
function sheet({ role, title, number, count, since, share, qr, paragraphs }) {
  const { name, server } = me() ?? {};
  const groups = share.split(/\W/).map((group) => [h("span", group), " "]);
  return h(
    "article.sheet",
    h("h2", logo(), title),
    h(
      "div.sheet-keys",
      h(
        "dl",
        [h("dt", "Name"), h("dd", name)],
        [h("dt", "Server"), h("dd", server)],
        [h("dt", "Made"), h("dd", dateAndTime(since))],
        [h("dt", `Share ${number} of ${count}`), h("dd.code", groups)],
      ),
      qrCode(qr, `Share ${number} as a QR code`),
    ),
    paragraphs.map((paragraph) => h("p", paragraph)),
    h("h3", "To use it"),
    h(
      "ol",
      browserDevice
        ? h("li", `On a new device, open ${appAddress} in a browser.`)
        : h("li", "Install Heirloom on a new device, and run ", h("code", "heirloom app"), "."),
      h("li", `Choose “Restore my account”, and then “${role === "heir" ? "As an heir" : "With guardians"}”.`),
      h("li", "Type the share from each sheet. To anyone who holds a share in Heirloom, read the code on the screen."),
      h("li", "After the wait, open Heirloom on that device again."),
    ),
  );
}
