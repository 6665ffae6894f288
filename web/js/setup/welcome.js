// The screens of a device that has no account yet.

/** @import { Child } from "../types.js" */
import { browserDevice, call, deviceNumber, isRefusal } from "../api.js";
import { succession } from "../cell.js";
import { isInIphoneTab } from "../installed.js";
import { forgetInvitation, invitation } from "../invitation.js";
import { standing } from "../live.js";
import { correct, go, screen } from "../navigation.js";
import { button, fill, h, hasScreenKeyboard, panel } from "../ui/dom.js";
import { field, form, note } from "../ui/form.js";
import { newDeviceFields, tourHint } from "./new-device.js";
import { settingUp } from "./consent.js";
import { restorePanel } from "./restore.js";

/** A browser that has cleared its storage leaves no trace of that, so every empty one says this. */
const EVICTED =
  "Were you signed in here before? Then the browser has cleared its storage. Restore, and all comes back.";

/** @param {AbortSignal} life */
export function welcomeScreen(life) {
  const [element, nextLife] = [h("main.setup"), succession(life)];
  const show = (/** @type {(back: Child, life: AbortSignal) => Node} */ build) => {
    fill(
      element,
      build(
        button("Back", () => go({ setup: undefined })),
        nextLife(),
      ),
    );
    // A phone's keyboard would cover the other ways to restore, such as scanning the sheet.
    const firstField = hasScreenKeyboard() ? null : element.querySelector("form :is(input, textarea)");
    const first = firstField ?? element.querySelector("h1");
    /** @type {HTMLElement | null} */ (first)?.focus();
  };
  const choices = () => {
    const { local, stopped, claim } = standing.value ?? {};
    if (claim) {
      return panel(
        `Getting into ${claim.name}’s account`,
        h("p.lead", "You have begun that on this device, with shares."),
        h(
          "div.choices",
          button("See how it stands", () => go({ setup: "restore" }), "primary"),
          button("Create an account", () => go({ setup: "create" })),
        ),
      );
    }
    // In the tour, the first device is empty beside another only once it was wiped, be it before a restart.
    const isTourWipe = deviceNumber === 1 && local?.toured === false && local.names.some(Boolean);
    const wiped = standing.value?.wiped || isTourWipe;
    const create = button("Create an account", () => go({ setup: "create" }), wiped ? "plain" : "primary");
    const restore = button("Restore my account", () => go({ setup: "restore" }), wiped ? "primary" : "plain");
    const [title, lead] = wiped
      ? [
          "This device is empty",
          "Its keys and messages are gone. If the account is still there, a restore brings all of them back.",
        ]
      : deviceNumber > 1
        ? [
            "Another device",
            "This tab shares no keys with the others. Make an account for a second person, and say hello.",
          ]
        : ["Welcome to Heirloom", "Private messaging in which losing every device costs a download, not your history."];
    return panel(
      title,
      h("p.lead", lead),
      stopped && note("warning", "Setting this device up was cut short. Do the same again to finish it."),
      browserDevice && isInIphoneTab && homeScreenFirst(),
      h("div.choices", wiped ? [restore, create] : [create, restore]),
      browserDevice && !wiped && h("p.hint", EVICTED),
      browserDevice && h("p.hint", `This app comes from ${location.host}, which you trust with your keys.`),
      tourHint(
        wiped
          ? "Step 6 of 6: restore, with the code on your sheet."
          : `A server of your own is running at ${local?.server}. In six short steps you will make an account, talk, lose this device, and get everything back.`,
      ),
    );
  };
  screen.followPart(
    life,
    (it) => it.setup,
    (step) => show(step === "create" ? signUpPanel : step === "restore" ? restorePanel : choices),
  );
  life.addEventListener("abort", () => correct({ setup: undefined }));
  return element;
}

/** On the home screen the app starts empty, so an account that was made in this tab would have to be restored there. */
function homeScreenFirst() {
  return note(
    "warning",
    h("p", "Add Heirloom to your home screen first: tap Share, and then “Add to Home Screen”. Then go on there."),
    invitation.invite && h("p", "Copy your invite for it: ", h("span.code", invitation.invite)),
    invitation.server && h("p", "Your server is ", h("span.code", invitation.server)),
  );
}

/** @param {Child} back */
function signUpPanel(back) {
  const name = field("Your name", { hint: "People find you by it. Letters a to z, digits, dots and dashes." });
  const [device, invite] = [
    newDeviceFields(),
    field("Invite", { required: false, value: invitation.invite, hint: "From whoever runs the server." }),
  ];
  invite.element.hidden = true;
  const signUp = async () => {
    try {
      const request = { ...device.values(), name: name.input.value, invite: invite.input.value.trim() || null };
      await settingUp((consent) => call("sign_up", { ...request, ...consent }));
      forgetInvitation();
    } catch (error) {
      if (isRefusal(error, "bad_invite")) {
        invite.element.hidden = false;
        invite.input.focus();
      }
      throw error;
    }
  };
  return panel(
    "Create an account",
    h("p.lead", "It needs no phone number and no email address."),
    form([name.element, device.element, invite.element], { submit: "Create account", beside: back }, signUp),
    tourHint("Step 1 of 6"),
  );
}
