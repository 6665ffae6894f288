/**
 * A value that views follow.
 * @template T
 */
export class Cell {
  /** @type {Set<(value: T) => unknown>} */
  #followers = new Set();

  /** @param {T} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    this.value = value;
    for (const follower of [...this.#followers]) if (this.#followers.has(follower)) follower(this.value);
  }

  /** Calls `follower` now and at each change, until `life` ends. @param {AbortSignal} life @param {(value: T) => unknown} follower */
  follow(life, follower) {
    const own = (/** @type {T} */ value) => follower(value);
    if (life.aborted) return;
    this.#followers.add(own);
    life.addEventListener("abort", () => this.#followers.delete(own));
    own(this.value);
  }

  /**
   * As `follow`, but only when the part that `pick` takes has changed, so that a view keeps its focus meanwhile.
   * @template Part
   * @param {AbortSignal} life @param {(value: T) => Part} pick @param {(part: Part) => unknown} follower
   */
  followPart(life, pick, follower) {
    let last = "";
    this.follow(life, (value) => {
      const [part, before] = [pick(value), last];
      last = JSON.stringify([part]);
      if (last !== before) follower(part);
    });
  }
}

/** Hands out lives, each of which ends the one before it. @param {AbortSignal} [outer] */
export function succession(outer) {
  let current = new AbortController();
  outer?.addEventListener("abort", () => current.abort());
  return () => {
    current.abort();
    current = new AbortController();
    return current.signal;
  };
}
