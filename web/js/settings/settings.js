// The settings dialog.

/** @import { Child } from "../types.js" */
/** @import { IconName } from "../ui/icons.js" */
import { succession } from "../cell.js";

import { openDialog } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { accountSection } from "./account.js";
import { devicesSection } from "./devices.js";
import { recoverySection } from "./recovery.js";
import { securitySection } from "./security.js";

/** Each section keeps itself current for as long as its life lasts. @type {Record<string, [IconName, (life: AbortSignal) => Child]>} */
const SECTIONS = {
  Devices: ["device", devicesSection],
  Recovery: ["key", recoverySection],
  Security: ["shield", securitySection],
  Account: ["settings", accountSection],
};

export function openSettings(section = "Devices") {
  openDialog(
    "Settings",
    ({ life }) => {
      const [body, nextLife] = [h("div.settings-body.stack"), succession(life)];
      const draw = () => {
        for (const tab of tabs) tab.ariaPressed = String(tab.textContent === section);
        fill(body, SECTIONS[section]?.[1](nextLife()));
      };
      const tabs = Object.entries(SECTIONS).map(([title, [name]]) =>
        button([icon(name), title], () => ((section = title), draw()), "tab"),
      );
      draw();
      return h("div.settings", h("div.tabs", { role: "group", "aria-label": "Sections" }, tabs), body);
    },
    "wide",
  );
}
