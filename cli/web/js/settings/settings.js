// The settings dialog.

/** @import { Child } from "../types.js" */
/** @import { IconName } from "../ui/icons.js" */
import { succession } from "../cell.js";
import { standing } from "../live.js";
import { openDialog } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { accountSection } from "./account.js";
import { devicesSection } from "./devices.js";
import { recoverySection } from "./recovery.js";
import { securitySection } from "./security.js";

/** @type {Record<string, [IconName, (redraw: () => Promise<void>) => Child | Promise<Child>]>} */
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
      const draw = async () => {
        const drawing = nextLife();
        for (const tab of tabs) tab.ariaPressed = String(tab.textContent === section);
        const content = await SECTIONS[section]?.[1](draw);
        if (!drawing.aborted) fill(body, content);
      };
      const tabs = Object.entries(SECTIONS).map(([title, [name]]) =>
        button([icon(name), title], () => ((section = title), draw()), "tab"),
      );
      standing.followPart(life, (it) => [it?.notices.at(-1), it?.account?.server], draw);
      return h("div.settings", h("div.tabs", { role: "group", "aria-label": "Sections" }, tabs), body);
    },
    "wide",
  );
}
