// The names of one device's locks and channels, which every tab of the origin works out alike.

/** @param {string} device */
export const namesOf = (device) => ({
  /** Its folder in the private file system, its IndexedDB database, and its shared channel. */
  device,
  /** The tab that holds this lock runs the worker. */
  owner: `${device}/owner`,
  /** The worker holds this lock for as long as it has the files open. */
  storage: `${device}/storage`,
  /** A tab's channel, and a lock that it holds for as long as it lives. @param {string} id */
  tab: (id) => `${device}/tab/${id}`,
  /** A lock that the worker holds for as long as a generation lasts. @param {string} id */
  generation: (id) => `${device}/generation/${id}`,
});

/**
 * Resolves once the lock is taken, with a function that releases it.
 * @param {string} name
 * @param {LockOptions} [options]
 * @returns {Promise<() => void>}
 */
export const hold = (name, options = {}) =>
  new Promise((resolve, reject) => {
    navigator.locks.request(name, options, () => new Promise((release) => resolve(() => release(null)))).catch(reject);
  });

/** Resolves once the lock's holder has let go, or has died. @param {string} name */
export const released = (name) => navigator.locks.request(name, { mode: "shared" }, () => {});
