// One card above the inbox about custody: that this is an heir's device, or the check-up's first finding.

import { browserDevice } from "../api.js";
import { Cell } from "../cell.js";
import { me, standing } from "../live.js";
import { go } from "../navigation.js";
import { exportButton } from "../settings/account.js";
import { button, fill, h } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { actions } from "./banners.js";

const PUT_OFF = "check-up";
const PUT_OFF_MS = 30 * 86_400_000;
/** These are true of an account from its first day, by its user's choice, so only the settings say them. */
const QUIET = ["one_way_back", "no_way_back"];

/** @param {AbortSignal} life */
export function checkUpCard(life) {
  const element = h("div", { role: "status" });
  if (me()?.reader) return readersCard();

  const quietUntil = new Cell(Number(localStorage.getItem(PUT_OFF)));
  const putOff = () => {
    quietUntil.set(Date.now() + PUT_OFF_MS);
    localStorage.setItem(PUT_OFF, String(quietUntil.value));
  };
  const finding = () => me()?.advice.find((it) => !QUIET.includes(it.kind));
  const draw = () => {
    const advice = finding();
    if (!advice || (!advice.urgent && Date.now() < quietUntil.value)) return fill(element);
    const open = button("Open the check-up", () => go({ settings: "recovery" }), "small");
    const later = !advice.urgent && button("Later", putOff, "small");
    fill(element, note(advice.urgent ? "warning" : "good", advice.message, actions(open, later)));
  };
  standing.followPart(life, finding, draw);
  quietUntil.follow(life, draw);
  return element;
}

function readersCard() {
  return note(
    "good",
    h("strong", `You are reading ${me()?.name}’s messages as their heir. `),
    "Nothing that you do here is sent to anyone.",
    browserDevice
      ? actions(exportButton("small"))
      : [" To keep a copy, run ", h("code", "heirloom export --to FOLDER"), "."],
  );
}
