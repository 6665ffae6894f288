// Runs the device's worker whenever it is this tab's turn. One tab of the origin has that turn at a time.

import { hold } from "./names.js";

/** A worker that fails this often within a minute is not started again. */
const MOST_CRASHES = 3;
const CRASH_MEMORY_MS = 60_000;

/**
 * Waits for the turn, and keeps it until `life` ends or the browser puts the tab to sleep.
 * @param {string} lock
 * @param {() => Worker} startWorker
 * @param {AbortSignal} life
 * @param {() => void} onGiveUp
 */
export function takeTurnsAsOwner(lock, startWorker, life, onGiveUp) {
  let turn = new AbortController();
  const queue = () => {
    turn.abort();
    turn = new AbortController();
    own(lock, startWorker, turn.signal, onGiveUp);
  };
  // A sleeping tab's worker sleeps too, and would keep the files from every other tab.
  const leave = () => turn.abort();
  document.addEventListener("freeze", leave, { signal: life });
  document.addEventListener("resume", queue, { signal: life });
  addEventListener("pagehide", leave, { signal: life });
  addEventListener("pageshow", ({ persisted }) => persisted && queue(), { signal: life });
  life.addEventListener("abort", leave);
  queue();
}

/** @param {string} lock @param {() => Worker} startWorker @param {AbortSignal} turn @param {() => void} onGiveUp */
async function own(lock, startWorker, turn, onGiveUp) {
  // Waiting fails only if the turn is given up first.
  const release = await hold(lock, { signal: turn }).catch(() => null);
  if (!release || turn.aborted) return release?.();

  /** @type {Worker} */
  let worker;
  /** @type {number[]} */
  let crashes = [];
  const start = () => {
    worker = startWorker();
    worker.onmessage = () => {
      worker.terminate();
      start();
    };
    worker.onerror = (event) => {
      event.preventDefault();
      worker.terminate();
      crashes = [...crashes.filter((at) => at > Date.now() - CRASH_MEMORY_MS), Date.now()];
      if (crashes.length < MOST_CRASHES) return start();
      release();
      onGiveUp();
    };
  };
  start();
  turn.addEventListener("abort", () => {
    worker.terminate();
    release();
  });
}
