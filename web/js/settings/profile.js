// What others learn of the user: the display name, the picture, and Seen and typing.

import { call, subscribe } from "../api.js";
import { findPerson, me, naming } from "../live.js";
import { labelOf } from "../names.js";
import { ask } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { face, pictureButton } from "../ui/faces.js";
import { checkbox, field } from "../ui/form.js";
import { icon } from "../ui/icons.js";

/** @param {AbortSignal} life */
export function profileSection(life) {
  const name = me()?.name ?? "";
  const profile = h("div.stack");
  const setPicture = (/** @type {string | null} */ picture) => call("set_picture", { picture });
  naming.followPart(
    life,
    () => findPerson(name),
    (person) =>
      fill(
        profile,
        h(
          "div.portrait",
          face(name),
          h("h3", h("bdi", person?.display_name ? labelOf(name) : name)),
          h("p.hint", `@${name}`),
        ),
        h(
          "div.buttons.centred",
          button([icon("compose"), "Display name"], () => askForDisplayName(person?.display_name ?? "")),
          pictureButton("Choose a picture", setPicture),
          typeof person?.picture === "number" && button("Remove picture", () => setPicture(null)),
        ),
      ),
  );
  return [
    profile,
    h(
      "p.hint",
      "Your display name and picture are encrypted. They go only to the people in chats that you have begun or accepted.",
    ),
    h("h3", "Privacy"),
    privacy(life),
  ];
}

/** @param {string} value */
function askForDisplayName(value) {
  const hint = "Up to 64 characters. Leave it empty to go by your account’s name.";
  const { element, input } = field("Display name", { value, required: false, autocapitalize: "words", hint });
  return ask("Your display name", element, { submit: "Save" }, () =>
    call("set_display_name", { text: input.value.trim() || null }),
  );
}

/** @param {AbortSignal} life */
function privacy(life) {
  const { element, input } = checkbox(
    "Hide my Seen and typing",
    "Others are not shown that you have read a message, or are writing one. Your own devices still agree on what is read.",
  );
  let isHiding = false;
  input.disabled = true;
  subscribe("watch_privacy", {}, life, ({ hides_activity }) => {
    isHiding = hides_activity;
    input.checked = isHiding;
    input.disabled = false;
  });
  input.onchange = async () => {
    try {
      await call("set_privacy", { hides_activity: input.checked });
    } catch (error) {
      // The box must not promise what the device has not done.
      input.checked = isHiding;
      throw error;
    }
  };
  return element;
}
