// What can be done to a message.

/** @import { Message, Sent } from "../types.js" */
/** @import { MessageContext } from "./message.js" */
import { call, isRefusal, reference } from "../api.js";
import { dateAndTime, isMine, list } from "../format.js";
import { ask, openDialog, openMenu } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { checkbox, field, note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { toast } from "../ui/toast.js";
import { saveAttachment } from "./attachment.js";
import { isSent } from "./window.js";

/** @param {Message} message */
export const canAnswer = (message) => ["text", "file", "custom"].includes(message.kind);

/** @param {HTMLElement} anchor @param {Message} message @param {MessageContext} context @param {{ x: number, y: number }} [point] */
export function messageMenu(anchor, message, context, point) {
  const { conversation: chat, id, text, file, starred } = message;
  const copy = () => navigator.clipboard.writeText(text ?? "").then(() => toast("Copied."));
  if (!isSent(message)) {
    return openMenu(
      anchor,
      [text && ["copy", "Copy text", copy], ["trash", "Do not send", () => call("cancel", { id })]],
      point,
    );
  }
  const hasContent = canAnswer(message);
  const star = () => call("star", { chat, message: reference(message), on: !starred });
  openMenu(
    anchor,
    [
      hasContent && ["reply", "Reply", () => context.reply(message)],
      text && ["copy", "Copy text", copy],
      file && ["download", "Save file", () => saveAttachment(message)],
      hasContent && ["star", starred ? "Remove star" : "Star", star],
      ["info", "Details", () => details(message)],
      hasContent && !isMine(message) && ["flag", "Report…", () => report(message)],
      ["trash", "Delete…", () => remove(message)],
    ],
    point,
  );
}

/** @param {Sent} message */
function remove(message) {
  const everyone = checkbox("Delete it for everyone", "Others see that a message was deleted.");
  const content = [
    h("p", "It is deleted on all your devices, for good."),
    isMine(message) && canAnswer(message) && everyone.element,
  ];
  const proof = field("Recovery code or passphrase", { type: "password", required: false });
  const proofPlace = h("div");
  return ask("Delete this message?", [content, proofPlace], { submit: "Delete", look: "danger" }, async () => {
    const wanted = { chat: message.conversation, message: reference(message), for_everyone: everyone.input.checked };
    try {
      await call("delete", { ...wanted, proof: proof.input.value || null });
    } catch (error) {
      if (isRefusal(error, "needs_proof")) proofPlace.replaceChildren(proof.element);
      throw error;
    }
  });
}

/** @param {Sent} message */
function report(message) {
  const reason = field("Reason", { required: false, hint: "Optional." });
  const warning = note("warning", "Reporting lets the server’s operator read this one message, and no other.");
  return ask("Report this message?", [warning, reason.element], { submit: "Report", look: "danger" }, async () => {
    await call("report", { chat: message.conversation, message: reference(message), reason: reason.input.value });
    toast("Reported.");
  });
}

/** @param {Sent} message */
async function details(message) {
  const { conversation: chat, seen_by, sent_at, accepted_at, put_back_at } = message;
  const names = await call("seen_by", { chat, message: reference(message) }).catch(
    (error) => seen_by ?? Promise.reject(error),
  );
  openDialog("Message details", () =>
    h(
      "ul.items",
      item(icon("compose"), "Written, by the sender’s clock", dateAndTime(sent_at)),
      item(icon("check"), "Accepted by the server", dateAndTime(accepted_at ?? sent_at)),
      put_back_at && item(icon("server"), "Put back, after the server had lost it", dateAndTime(put_back_at)),
      item(icon("checks"), "Seen by", list(names) || "Nobody yet"),
    ),
  );
}
