// A restore's progress, and what to do once it is done.

/** @import { Backfill } from "../types.js" */
import { call } from "../api.js";
import { count } from "../format.js";
import { standing } from "../live.js";
import { offerRemoval } from "../settings/devices.js";
import { problemList } from "../settings/security.js";
import { repaired, wasLinked } from "../setup/restore.js";
import { openDialog } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { explain } from "../ui/toast.js";
import { actions } from "./banners.js";

/** @param {AbortSignal} life */
export function restoreCard(life) {
  const [typo, card] = [h("div", { role: "status" }), h("div", { role: "status" })];
  const [bar, figure] = [h("progress", { "aria-label": "History restored" }), h("span", { "aria-hidden": "true" })];
  repaired.follow(life, (repair) => {
    const dismiss = actions(button("Got it", () => repaired.set(null), "small"));
    fill(
      typo,
      repair &&
        note("warning", h("strong", "A typo was repaired. "), `The code had ${repair}. Check your copy.`, dismiss),
    );
  });
  standing.follow(life, (it) => {
    if (it?.backfill?.is !== "running" || !it.backfill.total) return;
    bar.value = it.backfill.done / it.backfill.total;
    figure.textContent = ` ${Math.floor(100 * bar.value)}%`;
  });
  standing.followPart(
    life,
    (it) => it?.backfill?.is,
    async (stage) => {
      const backfill = standing.value?.backfill;
      const content =
        backfill?.is === "running"
          ? note("good", h("strong", "Restoring your history…", figure), bar, "Your chats are ready to use meanwhile.")
          : backfill && (await outcome(backfill));
      if (standing.value?.backfill?.is === stage) fill(card, content);
    },
  );
  return [typo, card];
}

/** @param {Exclude<Backfill, { is: "running" }>} backfill */
async function outcome(backfill) {
  const dismiss = () => call("account.dismiss_backfill", {});
  if (backfill.is === "failed") {
    return note(
      "problem",
      h("strong", "The restore stopped. "),
      explain(backfill.refusal),
      actions(button("Try again", dismiss, "small")),
    );
  }
  const { messages, damaged } = backfill;
  const others = wasLinked ? 0 : (await call("account.devices", {})).active.filter((device) => !device.this).length;
  const remove = () => offerRemoval(() => damaged.length === 0 && dismiss());
  return note(
    damaged.length ? "warning" : "good",
    h("strong", `Restored and verified ${count(messages, "message")}. `),
    damaged.length > 0 && `The server’s copy is damaged in ${count(damaged.length, "place")}. `,
    others > 0 && `Your account still has ${count(others, "other device")}.`,
    actions(
      damaged.length > 0 &&
        button("Show damage", () => openDialog("Damaged history", () => problemList(damaged)), "small"),
      others > 0 && button("Remove lost devices", remove, "small"),
      button("Done", dismiss, "small"),
    ),
  );
}
