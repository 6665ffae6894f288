// Where an import stands. It outlasts its dialog, so that the user can go on chatting meanwhile.

/** @import { ImportedChat, ImportOptions } from "../types.js" */
import { importFiles, isRefusal, Refusal } from "../api.js";
import { Cell } from "../cell.js";
import { explain } from "../ui/toast.js";

/**
 * @typedef {{ files: File[], options: ImportOptions }} Choice
 * @typedef {{ is: "choosing", problem?: string }
 *   | { is: "reading" }
 *   | { is: "asking_order", choice: Choice, why: string }
 *   | { is: "preview", choice: Choice, chats: ImportedChat[], problem?: string }
 *   | { is: "importing" }
 *   | { is: "done", chats: ImportedChat[] }} Step
 */

export const step = new Cell(/** @type {Step} */ ({ is: "choosing" }));

export const startOver = () => step.set({ is: "choosing" });

/** Reads the export, and changes nothing. @param {Choice} choice */
export async function preview(choice) {
  step.set({ is: "reading" });
  try {
    step.set({ is: "preview", choice, chats: await importFiles(choice.files, { ...choice.options, dry_run: true }) });
  } catch (error) {
    startOver();
    if (!(error instanceof Refusal)) throw error;
    if (isRefusal(error, "date_order")) step.set({ is: "asking_order", choice, why: explain(error) });
    else if (!isRefusal(error, "cancelled")) step.set({ is: "choosing", problem: explain(error) });
  }
}

/** After a failure the preview is back, since the same button goes on. @param {Choice} choice @param {ImportedChat[]} chats */
export async function runImport(choice, chats) {
  step.set({ is: "importing" });
  try {
    step.set({ is: "done", chats: await importFiles(choice.files, choice.options) });
  } catch (error) {
    const why = isRefusal(error, "cancelled") ? "The import was stopped." : explain(/** @type {Error} */ (error));
    step.set({ is: "preview", choice, chats, problem: `${why} What it added stays, and Import goes on from there.` });
    if (!(error instanceof Refusal)) throw error;
  }
}
