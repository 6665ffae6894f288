// Chooses the screen: setting up, a sheet to keep, or the chats.

// It comes first, so that an invite has left the address before anything else reads that.
import "./invitation.js";
import { browserDevice, connect, obstacle } from "./api.js";
import { succession } from "./cell.js";
import { followInstallation } from "./installed.js";
import { standing, watchDevice } from "./live.js";
import { obstacleScreen } from "./obstacles.js";
import { shareSheetsScreen } from "./setup/share-sheets.js";
import { sheetScreen } from "./setup/sheet.js";
import { welcomeScreen } from "./setup/welcome.js";
import { shell } from "./shell.js";
import { closeDialogs } from "./ui/dialog.js";
import { h } from "./ui/dom.js";
import { complain, liveRegions } from "./ui/toast.js";
import { keepAboveKeyboard } from "./ui/touch.js";

const screen = h("div.screen");
const nextLife = succession();
const nextAttachment = succession();

/** @param {(life: AbortSignal) => Node} build */
function show(build) {
  const life = nextLife();
  closeDialogs();
  document.title = "Heirloom";
  screen.replaceChildren(build(life));
  /** @type {HTMLElement | null} */ (screen.querySelector("[autofocus]"))?.focus();
}

/** @param {AbortSignal} life Ends when the device goes out of reach. */
function followDevice(life) {
  standing.set(null);
  standing.followPart(
    life,
    // A sign-up that was cut short leaves a device that the server does not know. The same sign-up finishes it.
    (it) =>
      it && [
        it.stopped?.error === "no_account" ? null : it.account?.device,
        it.account?.unsaved_code,
        it.account?.unsaved_sheets,
      ],
    (part) =>
      show(!part ? opening : !part[0] ? welcomeScreen : part[1] ? sheetScreen : part[2] ? shareSheetsScreen : shell),
  );
  watchDevice(life);
}

/** A first visit fetches the whole client, which takes a while on a slow network. */
const opening = () => h("main.setup.opening", h("p", { role: "status" }, "Opening Heirloom…"));

document.body.append(screen, liveRegions);
// Whatever fails outside a form is shown here.
addEventListener("unhandledrejection", (event) => complain(event.reason) && event.preventDefault());
// A file dropped beside its target would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (/** @type {DragEvent} */ (event).dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}

obstacle.followPart(
  new AbortController().signal,
  (failure) => failure,
  (failure) => {
    const life = nextAttachment();
    if (failure) show(() => obstacleScreen(failure));
    else followDevice(life);
  },
);

keepAboveKeyboard();
if (browserDevice) followInstallation(browserDevice);
connect();
