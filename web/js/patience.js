// Waiting for a call that asks the server, for only as long as a screen may stand still.

const PATIENCE_MS = 2000;

/**
 * Resolves to `undefined` if the work takes longer. The work goes on, and its outcome is then the caller's to handle.
 * @template T
 * @param {Promise<T>} work @returns {Promise<T | undefined>}
 */
export const briefly = (work) => Promise.race([work, new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
