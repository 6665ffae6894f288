// Chooses the screen: setting up, the recovery sheet, or the chats.

import { connect, detached } from "./api.js";
import { succession } from "./cell.js";
import { standing, watchDevice } from "./live.js";
import { sheetScreen } from "./setup/sheet.js";
import { welcomeScreen } from "./setup/welcome.js";
import { shell } from "./shell.js";
import { closeDialogs } from "./ui/dialog.js";
import { h, panel } from "./ui/dom.js";
import { complain, liveRegions } from "./ui/toast.js";

const screen = h("div.screen");
const nextLife = succession();
const whileAttached = new AbortController();

/** @param {(life: AbortSignal) => Node} build */
function show(build) {
  const life = nextLife();
  closeDialogs();
  document.title = "Heirloom";
  screen.replaceChildren(build(life));
  /** @type {HTMLElement | null} */ (screen.querySelector("[autofocus]"))?.focus();
}

/** @param {"stopped" | "refused"} why */
function detachedScreen(why) {
  const command = (/** @type {string} */ name) => h("code", `heirloom ${name}`);
  const commands = [command("up"), " or ", command("app")];
  return h(
    "main.setup",
    why === "stopped"
      ? panel("Heirloom has stopped", h("p", "Nothing is lost. Run ", commands, " again, and close this tab."))
      : panel(
          "This tab is locked",
          h("p", "Open the whole address that ", commands, " printed, with the part after #."),
        ),
  );
}

document.body.append(screen, liveRegions);
// Whatever fails outside a form is shown here.
addEventListener("unhandledrejection", (event) => complain(event.reason) && event.preventDefault());
// A file dropped beside its target would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (/** @type {DragEvent} */ (event).dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}

standing.followPart(
  whileAttached.signal,
  // A sign-up that was cut short leaves a device that the server does not know. The same sign-up finishes it.
  (it) => it && [it.stopped?.error === "no_account" ? null : it.account?.device, it.account?.unsaved_code],
  (part) => part && show(!part[0] ? welcomeScreen : part[1] ? sheetScreen : shell),
);

detached.follow(whileAttached.signal, (why) => {
  if (!why) return;
  whileAttached.abort();
  show(() => detachedScreen(why));
});

watchDevice(whileAttached.signal);
connect();
