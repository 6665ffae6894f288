// Editing one's own message, and the versions of an edited one. The composer holds the text while it is changed.

/** @import { Message, Version } from "../types.js" */
/** @import { Draft } from "./drafts.js" */
import { call, reference } from "../api.js";
import { succession } from "../cell.js";
import { dateAndTime, isMine } from "../format.js";
import { watchMessage } from "../live.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { note } from "../ui/form.js";
import { explain, toast } from "../ui/toast.js";
import { askToOverride } from "./consent.js";
import { isChanged, joinTexts } from "./drafts.js";
import { isSent } from "./window.js";

/** @param {Message} message */
export const canEdit = (message) =>
  isMine(message) &&
  isSent(message) &&
  ["text", "file"].includes(message.kind) &&
  !message.being_deleted &&
  !message.imported;

/** The text stays in the composer unless the device takes it. @param {Draft} draft */
export async function saveEdit(draft) {
  const { editing } = draft.state.value;
  if (!editing) return;
  const { message } = editing;
  const text = editing.text.trim() ? editing.text : "";
  if (isChanged(editing)) {
    const edit = { chat: message.conversation, message: reference(message), text };
    try {
      await call("edit", edit);
    } catch (error) {
      if (!(await askToOverride(error))) return;
      await call("edit", { ...edit, force: true });
    }
  }
  // The user may have typed on meanwhile.
  if (draft.state.value.editing === editing) draft.change({ editing: null });
}

/** @param {Draft} draft @param {AbortSignal} life */
export function endEditOnceDeleted(draft, life) {
  const nextLife = succession(life);
  const end = () => {
    const { editing, text } = draft.state.value;
    const kept = editing && isChanged(editing) ? editing.text : "";
    draft.change({ editing: null, text: joinTexts([text, kept]) });
    toast(kept ? "That message was deleted. Your text is now a draft." : "That message was deleted.");
  };
  draft.state.followPart(
    life,
    (it) => it.editing?.message,
    (message) => {
      const editingLife = nextLife();
      if (message) watchMessage(message, editingLife, (now) => (!now || now.kind === "deleted") && end());
    },
  );
}

/** @param {Message} message */
export function versionsDialog(message) {
  openDialog("Versions", ({ close, life }) => {
    const element = h("div");
    const version = (/** @type {Version} */ { text, at }, /** @type {number} */ place) =>
      h(
        "li.version",
        h("div.hint", `${place === 0 ? "Original" : "Edited"} · ${dateAndTime(at)}`),
        text ? h("div.text", { dir: "auto" }, text) : h("i", "No caption"),
      );
    const draw = () =>
      call("versions", { chat: message.conversation, message: reference(message) }).then(
        (all) => fill(element, h("ul", all.map(version).reverse())),
        (error) => fill(element, note("problem", explain(error))),
      );
    watchMessage(message, life, (now) => (!now || now.kind === "deleted" ? close() : draw()));
    return element;
  });
}
