// Where the user is.

/** @import { Highlights, MessageRef } from "./types.js" */
import { Cell } from "./cell.js";

/** @typedef {{ chat: string, message?: MessageRef, highlights?: Highlights }} Place */

/** The open chat, and a message to show in it. */
export const opened = new Cell(/** @type {Place | null} */ (null));

/** Set to move to the search box, within one chat or all. */
export const searching = new Cell(/** @type {{ chat: string | null } | null} */ (null));
