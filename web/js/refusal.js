// The error that a failed call throws.

/** @import { Failure } from "./types.js" */

export class Refusal extends Error {
  /** @param {Failure} failure */
  constructor({ error, message, retry_after }) {
    super(message);
    this.code = error;
    this.retryAfter = retry_after;
  }
}

/** @param {unknown} error @param {string} code */
export const isRefusal = (error, code) => error instanceof Refusal && error.code === code;

/** Whether the same call may work later, with nothing changed. @param {unknown} error */
export const isPassing = (error) =>
  ["unreachable", "busy", "too_many_tries", "app_gone", "interrupted"].some((code) => isRefusal(error, code));

/** @param {string} code @param {string} message */
export const refusal = (code, message) => new Refusal({ error: code, message });
