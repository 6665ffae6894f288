// The settings dialog. It is open while the address names one of its sections.

/** @import { Child } from "../types.js" */
/** @import { IconName } from "../ui/icons.js" */
import { succession } from "../cell.js";
import { correct, go, screen } from "../navigation.js";
import { openDialog } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { accountSection } from "./account.js";
import { devicesSection } from "./devices.js";
import { profileSection } from "./profile.js";
import { recoverySection } from "./recovery.js";
import { securitySection } from "./security.js";
import { appSection } from "./this-app.js";

/** Each section keeps itself current for as long as its life lasts. @type {{ id: string, title: string, picture: IconName, build: (life: AbortSignal) => Child }[]} */
const SECTIONS = [
  { id: "profile", title: "Profile", picture: "person", build: profileSection },
  { id: "devices", title: "Devices", picture: "device", build: devicesSection },
  { id: "recovery", title: "Recovery", picture: "key", build: recoverySection },
  { id: "security", title: "Security", picture: "shield", build: securitySection },
  { id: "account", title: "Account", picture: "settings", build: accountSection },
  { id: "app", title: "App", picture: "bell", build: appSection },
];

/** @param {AbortSignal} life */
export function followSettings(life) {
  const nextLife = succession(life);
  screen.followPart(
    life,
    (it) => SECTIONS.some(({ id }) => id === it.settings),
    (isOpen) => {
      const wanted = nextLife();
      if (isOpen) openSettings(wanted);
    },
  );
}

/** @param {AbortSignal} wanted Ends when the address no longer names a section. */
function openSettings(wanted) {
  openDialog(
    "Settings",
    ({ close, life }) => {
      wanted.addEventListener("abort", close);
      life.addEventListener("abort", () => wanted.aborted || go({ settings: undefined }));
      const body = h("div.settings-body.stack");
      const nextLife = succession(life);
      const tabs = SECTIONS.map(({ id, title, picture }) =>
        button([icon(picture), title], () => correct({ settings: id }), "tab"),
      );
      screen.followPart(
        life,
        (it) => it.settings,
        (open) => {
          tabs.forEach((tab, at) => (tab.ariaPressed = String(SECTIONS[at]?.id === open)));
          fill(body, SECTIONS.find(({ id }) => id === open)?.build(nextLife()));
        },
      );
      return h("div.settings", h("div.tabs", { role: "group", "aria-label": "Sections" }, tabs), body);
    },
    "wide",
  );
}
