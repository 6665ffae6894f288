// Getting in with shares: through guardians, or as an heir. It takes days, and goes on wherever it was left.

/** @import { Calls, Child, ClaimStep, ShareRole } from "../types.js" */
import { browserDevice, call, isPassing, Refusal } from "../api.js";
import { count, dateAndTime } from "../format.js";
import { standing } from "../live.js";
import { fill, h } from "../ui/dom.js";
import { checkbox, field, form, note } from "../ui/form.js";
import { qrCode } from "../ui/icons.js";
import { explain, toast } from "../ui/toast.js";
import { settingUp } from "./consent.js";
import { codeField } from "./new-device.js";

/** How often it looks for guardians' approvals, and for the end of the wait. */
const PAUSE_MS = { gathering: 2000, waiting: 30_000 };

const LEADS = {
  guardians: "Enough of your guardians and their sheets give you the account back, after a wait.",
  heir: "Enough of the heir’s shares let you read and export an account’s messages, after a wait. You cannot write.",
};

/**
 * @param {ShareRole} role
 * @param {ReturnType<typeof import("./new-device.js").newDeviceFields>} device
 * @param {Child} back
 * @param {AbortSignal} life
 */
export function byShares(role, device, back, life) {
  const begun = standing.value?.claim?.role === role ? standing.value.claim : null;
  const name = field(role === "heir" ? "Their name" : "Your name", { value: begun?.name });
  const stolen = checkbox(
    "A device was stolen",
    "Once the wait is over, removes every other device and the passphrase.",
  );
  if (begun) device.server.value = begun.server;

  const begin = () =>
    settingUp(async (consent) => {
      const request = { ...device.values(), name: name.input.value, role, remove_others: stolen.input.checked };
      const { step } = await call("claim", { ...request, ...consent });
      // The claim has to outlast weeks in which nobody opens the page.
      if (browserDevice) navigator.storage.persist?.().catch(() => {});
      fill(element, progress({ ...request, allow_plain_http: consent.allow_plain_http }, step, back, life));
    });
  const fields = [h("p", LEADS[role]), name.element, role === "guardians" && stolen.element, device.element];
  /** @type {HTMLElement} */
  const element = h("div", form(fields, { submit: begun ? "Go on" : "Begin", beside: back }, begin));
  return element;
}

/** @param {Calls["claim"]["params"]} request @param {ClaimStep} first @param {Child} back @param {AbortSignal} life */
function progress(request, first, back, life) {
  const status = h("div.stack", { role: "status" });
  const share = codeField("Share from a sheet");
  const addShare = async () => {
    const { added, step } = await call("claim", { ...request, share: share.input.value });
    share.input.value = "";
    if (added?.repeat) toast(`That is share ${added.number} again. It counts once.`);
    if (added?.repair) toast(`That share had ${added.repair}, so check the copy.`);
    draw(step);
  };
  const adding = form(share.element, { submit: "Add share", beside: back }, addShare);
  const leaving = h("div.buttons");

  let drawn = "";
  let timer = 0;
  /** @param {Child} words */
  const showOnly = (words) => {
    fill(status, words);
    adding.hidden = true;
    fill(leaving, back);
  };
  /** @param {ClaimStep} step */
  const draw = (step) => {
    clearTimeout(timer);
    if (step.is === "restored" || life.aborted) return;
    const untilReady = step.is === "waiting" ? Date.parse(step.ready_at) - Date.now() : 0;
    timer = setTimeout(look, Math.min(PAUSE_MS[step.is], Math.max(PAUSE_MS.gathering, untilReady)), step);
    if (drawn === JSON.stringify(step)) return;
    drawn = JSON.stringify(step);
    if (step.is === "gathering") fill(status, gathering(step));
    else showOnly(waiting(request.name, step.ready_at));
  };
  /** @param {ClaimStep} last */
  const look = async (last) => {
    try {
      if (!life.aborted) draw((await call("claim", request)).step);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (isPassing(error)) draw(last);
      else showOnly(note("problem", explain(error)));
    }
  };
  draw(first);
  return h("div.stack", status, adding, leaving);
}

/** @param {Extract<ClaimStep, { is: "gathering" }>} step */
function gathering({ link_code, qr, have, needed, problems }) {
  return [
    h("p", "Call each person who holds a share in Heirloom, and read them this code. It lasts a week."),
    h("div.link-code", qrCode(qr, "The link code as a QR code"), h("p.code", link_code)),
    problems.map((problem) => note("warning", problem)),
    h("p", h("strong", needed ? `You have ${have} of the ${count(needed, "share")} needed.` : "No share yet.")),
  ];
}

/** @param {string} name @param {string} readyAt */
function waiting(name, readyAt) {
  return [
    note("good", h("strong", "There are enough shares. "), `The wait ends on ${dateAndTime(readyAt)}.`),
    h(
      "p",
      `Until then any of ${name}’s devices can cancel this. You can close Heirloom, and come back then on this same device.`,
    ),
  ];
}
