// Bytes as hex, which is how calls carry them.

/** @param {ArrayBuffer | null} bytes */
export const hex = (bytes) =>
  Array.from(new Uint8Array(bytes ?? []), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {string} text */
export const fromHex = (text) => Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16));
