// A restore's progress, and what to do once it is done.

/** @import { Backfill } from "../types.js" */
import { call, subscribe } from "../api.js";
import { succession } from "../cell.js";
import { count } from "../format.js";
import { me, standing } from "../live.js";
import { maybeLost, offerRemoval } from "../settings/devices.js";
import { problemList } from "../settings/security.js";
import { openDialog } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { explain } from "../ui/toast.js";
import { actions } from "./banners.js";

/** @param {AbortSignal} life */
export function restoreCard(life) {
  const [typo, card] = [h("div", { role: "status" }), h("div", { role: "status" })];
  const [bar, figure] = [h("progress", { "aria-label": "History restored" }), h("span", { "aria-hidden": "true" })];
  standing.followPart(
    life,
    (it) => it?.repair,
    (repair) => {
      const dismiss = actions(button("Got it", () => call("dismiss_repair", {}), "small"));
      fill(
        typo,
        repair &&
          note("warning", h("strong", "A typo was repaired. "), `The code had ${repair}. Check your copy.`, dismiss),
      );
    },
  );
  standing.follow(life, (it) => {
    if (it?.backfill?.is !== "running" || !it.backfill.total) return;
    bar.value = it.backfill.done / it.backfill.total;
    figure.textContent = ` ${Math.floor(100 * bar.value)}%`;
  });
  const nextStageLife = succession(life);
  standing.followPart(
    life,
    (it) => it?.backfill?.is,
    () => {
      const stageLife = nextStageLife();
      const backfill = standing.value?.backfill;
      if (!backfill) {
        fill(card);
      } else if (backfill.is === "running") {
        const heading = h("strong", "Restoring your history…", figure);
        fill(card, note("good", heading, bar, "Your chats are ready to use meanwhile."));
      } else if (backfill.is === "done" && me()?.restored && !me()?.reader) {
        subscribe("watch_devices", {}, stageLife, ({ active }) =>
          fill(card, outcome(backfill, maybeLost(active).length)),
        );
      } else {
        fill(card, outcome(backfill, 0));
      }
    },
  );
  return [typo, card];
}

/** @param {Exclude<Backfill, { is: "running" }>} backfill @param {number} others How many devices may be lost. */
function outcome(backfill, others) {
  const dismiss = () => call("dismiss_backfill", {});
  if (backfill.is === "failed") {
    return note(
      "problem",
      h("strong", "The restore stopped. "),
      explain(backfill.failure),
      actions(button("Try again", dismiss, "small")),
    );
  }
  const { messages, damaged } = backfill;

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
