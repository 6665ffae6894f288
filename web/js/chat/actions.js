// What can be done to a message.

/** @import { Message, Sent } from "../types.js" */
/** @import { MessageContext } from "./message.js" */
import { call, isRefusal, reference } from "../api.js";
import { dateAndTime, isMine, list, nameIn, quoted } from "../format.js";
import { isCutOff, watchMessage } from "../live.js";
import { briefly } from "../patience.js";
import { ask, openDialog, openMenu } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { checkbox, field, note } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { item } from "../ui/item.js";
import { complain, explain, toast } from "../ui/toast.js";
import { canEdit, versionsDialog } from "./editing.js";
import { canForward, forwardDialog } from "./forwarding.js";
import { provenance } from "./imported.js";
import { quickReactions, reactors } from "./reactions.js";
import { saveAttachment } from "./saving.js";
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
  const canReact = hasContent && context.canWrite();
  const star = () => call("star", { chat, message: reference(message), on: !starred });
  openMenu(
    anchor,
    [
      canReact && ["reply", "Reply", () => context.reply(message)],
      canEdit(message) &&
        context.canWrite() && ["compose", file ? "Edit caption" : "Edit", () => context.edit(message)],
      canForward(message) &&
        !isCutOff() &&
        !context.isRequest() && ["forward", "Forward…", () => forwardDialog(message)],
      text && ["copy", "Copy text", copy],
      file && ["download", "Save file", () => saveAttachment(message)],
      hasContent && !isCutOff() && ["star", starred ? "Remove star" : "Star", star],
      message.edited_at && ["clock", "Versions", () => versionsDialog(message)],
      ["info", "Details", () => details(message)],
      hasContent && !isCutOff() && !isMine(message) && ["flag", "Report…", () => report(message)],
      !isCutOff() && ["trash", "Delete…", () => remove(message)],
    ],
    point,
    (close) => canReact && quickReactions(message, close),
  );
}

/** @param {Sent} message */
function remove(message) {
  const everyone = checkbox("Delete it for everyone", "Others see that a message was deleted.");
  const content = [
    h("p", "It is deleted on all your devices, for good."),
    isMine(message) && canAnswer(message) && !message.being_deleted && everyone.element,
  ];
  const wanted = { chat: message.conversation, message: reference(message) };
  const askForProof = (/** @type {Error} */ error) => {
    const proof = field("Recovery code or passphrase", { type: "password" });
    const why = note("warning", explain(error));
    ask("Prove that this is you", [why, proof.element], { submit: "Delete", look: "danger" }, () =>
      call("delete", { ...wanted, for_everyone: true, proof: proof.input.value }),
    );
  };
  return ask("Delete this message?", content, { submit: "Delete", look: "danger" }, () => {
    const deleting = call("delete", { ...wanted, for_everyone: everyone.input.checked });
    // The device has the deletion at once, and the chat shows it, so the dialog need not wait for a slow server.
    return briefly(deleting.catch((error) => (isRefusal(error, "needs_proof") ? askForProof(error) : complain(error))));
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

/** @param {Message} message */
export function details(message) {
  openDialog("Message details", ({ close, life }) => {
    const element = h("ul.items");
    /** @type {Message} */
    let shown = message;
    /** In a large group only the server knows who has read a message. */
    let serversWord = "Asking the server…";
    const readers = (/** @type {string[]} */ names) =>
      list(names.map((name) => nameIn(message.conversation, name))) || "Nobody yet";
    const draw = () => {
      const { seen_by, sent_at, accepted_at, put_back_at, edited_at, from, reactions, imported } = shown;
      fill(
        element,
        from && item(icon("person"), shown.forwarded ? "Forwarded by the account" : "Sent by the account", `@${from}`),
        imported
          ? item(
              icon("download"),
              provenance(shown, imported),
              `On their word, ${quoted(imported.author)} wrote it on ${dateAndTime(imported.at)}.`,
            )
          : [
              item(icon("compose"), "Written, by the sender’s clock", dateAndTime(sent_at)),
              item(icon("check"), "Accepted by the server", dateAndTime(accepted_at ?? sent_at)),
            ],
        put_back_at && item(icon("server"), "Put back, after the server had lost it", dateAndTime(put_back_at)),
        edited_at && item(icon("compose"), "Last edited", dateAndTime(edited_at)),
        item(icon("checks"), "Seen by", seen_by ? readers(seen_by) : serversWord),
        reactions.map((it) => item(h("span.emoji-mark", it.emoji), "Reaction", `From ${reactors(shown, it)}`)),
      );
    };
    draw();
    watchMessage(message, life, (now) => {
      if (!now) return close();
      shown = now;
      draw();
    });
    call("seen_by", { chat: message.conversation, message: reference(message) })
      .then(readers, explain)
      .then((words) => {
        serversWord = words;
        draw();
      });
    return element;
  });
}
