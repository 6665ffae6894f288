// The screens of a page that cannot reach its device, each with the way on.

/** @import { Failure } from "./types.js" */
import { browserDevice } from "./api.js";
import { ask } from "./ui/dialog.js";
import { button, h, panel } from "./ui/dom.js";
import { field, form, note } from "./ui/form.js";
import { explain } from "./ui/toast.js";

/** The device's data is there and of no use, so starting again loses nothing more. */
const UNUSABLE = ["evicted", "wrong_key", "damaged_device"];

/** @param {Failure} obstacle */
export function obstacleScreen(obstacle) {
  return h("main.setup", obstaclePanel(obstacle));
}

/** @param {Failure} obstacle */
function obstaclePanel(obstacle) {
  const commands = [h("code", "heirloom up"), " or ", h("code", "heirloom app")];
  if (obstacle.error === "app_gone") {
    return panel("Heirloom has stopped", h("p", "Nothing is lost. Run ", commands, " again, and close this tab."));
  }
  if (obstacle.error === "no_secret") {
    const words = h("p", "Open the whole address that ", commands, " printed, with the part after #.");
    return panel("This tab is locked", words);
  }
  if (obstacle.error === "locked") return unlockPanel();
  if (UNUSABLE.includes(obstacle.error)) {
    return panel(
      "This device’s data is lost",
      h("p", "The browser has cleared or damaged what Heirloom kept here, as it may when space runs low."),
      h("p", "Your history is safe on the server. Start again, and restore it with your recovery sheet."),
      h("div.buttons", button("Start again", erase, "primary")),
    );
  }
  const reload = button("Reload", () => location.reload(), "primary");
  const startAgain = obstacle.error === "storage" && button("Erase and start again", erase);
  return panel("Heirloom cannot open here", note("problem", explain(obstacle)), h("div.buttons", startAgain, reload));
}

function unlockPanel() {
  const password = field("Device password", { type: "password", autofocus: true });
  const unlock = () => browserDevice?.unlock(password.input.value);
  const element = panel(
    "This device is locked",
    form(password.element, { submit: "Unlock", beside: button("I have forgotten it", erase) }, unlock),
  );
  element.querySelector("h1")?.removeAttribute("autofocus");
  return element;
}

function erase() {
  const words = [
    h("p", "This deletes what this browser has of your account, with any message that it has not sent yet."),
    note("warning", "To get back in you need your recovery sheet, your passphrase or another of your devices."),
  ];
  return ask("Erase this device?", words, { submit: "Erase", look: "danger" }, () => browserDevice?.erase());
}
