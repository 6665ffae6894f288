// Getting an account back: by its code, its passphrase, another device, or shares.

/** @import { Child } from "../types.js" */
import { call } from "../api.js";
import { succession } from "../cell.js";
import { standing } from "../live.js";
import { button, fill, h, panel } from "../ui/dom.js";
import { checkbox, field, form } from "../ui/form.js";
import { qrCode } from "../ui/icons.js";
import { byShares } from "./claim.js";
import { firstScreen } from "./first-screen.js";
import { codeField, newDeviceFields } from "./new-device.js";
import { settingUp } from "./consent.js";

/** @param {Child} back @param {AbortSignal} life */
export function restorePanel(back, life) {
  const [device, body, nextLife] = [newDeviceFields(), h("div"), succession(life)];
  const stolen = checkbox(
    "A device was stolen",
    "Removes every other device at once, and every other way of recovery. A passphrase replaces a code only after a wait.",
  );

  /** @param {Child} fields @param {() => { name: string | null, secret: string }} secret */
  const bySecret = (fields, secret) =>
    form([fields, stolen.element, device.element], { submit: "Restore", beside: back }, async () => {
      const request = { ...device.values(), ...secret(), remove_others: stolen.input.checked };
      await settingUp((consent) => call("restore", { ...request, ...consent }));
    });

  const byCode = () => {
    const { element, input } = codeField();
    input.addEventListener("input", () => {
      device.server.value = /^\s*Server:?\s+(https?:\S+)/im.exec(input.value)?.[1] ?? device.server.value;
    });
    return bySecret(element, () => ({ name: null, secret: input.value }));
  };

  const byPassphrase = () => {
    const [name, passphrase] = [field("Your name"), field("Passphrase", { type: "password" })];
    return bySecret([name.element, passphrase.element], () => ({
      name: name.input.value,
      secret: passphrase.input.value,
    }));
  };

  const byDevice = (/** @type {AbortSignal} */ life) => {
    const shown = h("div.link-code", { role: "status" });
    const lead = h(
      "p",
      "On a device that is already yours, open Settings and choose “Link a device”. It asks for a code from this one.",
    );
    return form([lead, device.element, shown], { submit: "Show link code", beside: back }, async () => {
      const { code, qr } = await settingUp((consent) => call("start_link", { ...device.values(), ...consent }));
      if (life.aborted) return;
      fill(
        shown,
        qrCode(qr, "The link code as a QR code"),
        h("p.code", code),
        h("p.hint", "Waiting for approval, for up to ten minutes."),
      );
      // A user who turns to another way of restoring has given this one up.
      life.addEventListener("abort", () => call("cancel_link", {}).catch(() => {}));
      await call("await_link", {}).finally(() => fill(shown));
    });
  };

  /** @type {Record<string, (life: AbortSignal) => Node>} */
  const builders = {
    "Recovery code": byCode,
    Passphrase: byPassphrase,
    "Another device": byDevice,
    "With guardians": (life) => byShares("guardians", device, back, life),
    "As an heir": (life) => byShares("heir", device, back, life),
  };
  const ways = Object.entries(builders).map(([label, build]) => {
    const way = button(label, () => {
      for (const other of ways) other.ariaPressed = String(other === way);
      fill(body, build(nextLife()));
    });
    return way;
  });
  const begun = standing.value?.claim?.role;
  ways.at(begun === "heir" ? -1 : begun ? -2 : 0)?.click();
  return panel(
    "Restore your account",
    h("div.segments", { role: "group", "aria-label": "Restore with" }, ways),
    body,
    firstScreen(life),
  );
}
