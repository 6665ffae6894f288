// Files as streams of pieces.

/**
 * @param {ReadableStream<Uint8Array<ArrayBuffer>>} pieces
 * @param {(bytes: number) => unknown} onProgress Gets how many bytes have passed in all.
 * @returns {ReadableStream<Uint8Array<ArrayBuffer>>}
 */
export function counted(pieces, onProgress) {
  let bytes = 0;
  const counting = new TransformStream({
    transform(piece, controller) {
      bytes += piece.length;
      onProgress(bytes);
      controller.enqueue(piece);
    },
  });
  return pieces.pipeThrough(counting);
}

/** Unlike `Response.blob`, it fails with the stream's own error. @param {ReadableStream<Uint8Array<ArrayBuffer>>} pieces */
export async function readWhole(pieces) {
  /** @type {Blob[]} */
  const parts = [];
  await pieces.pipeTo(new WritableStream({ write: (piece) => void parts.push(new Blob([piece])) }));
  return new Blob(parts);
}
