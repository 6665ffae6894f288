// The date, for the screens whose words depend on it.

import { Cell } from "./cell.js";

/** A timer for midnight itself would be late after the machine has slept. */
const CHECK_EVERY_MS = 10_000;

export const today = new Cell(new Date().toDateString());

function check() {
  const now = new Date().toDateString();
  if (now !== today.value) today.set(now);
}

setInterval(check, CHECK_EVERY_MS);
document.addEventListener("visibilitychange", check);
