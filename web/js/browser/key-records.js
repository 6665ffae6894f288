// Stores the records of the device's key in IndexedDB. Only the module understands them.

const STORE = "keys";

/** @param {string} name The device's name among this origin's. */
export async function openKeyRecords(name) {
  const opening = indexedDB.open(name);
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  /** @type {IDBDatabase} */
  const database = await new Promise((resolve, reject) => {
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });

  /**
   * Resolves once the transaction is on the disk.
   * @param {IDBTransactionMode} mode
   * @param {(store: IDBObjectStore) => IDBRequest} work
   */
  const transact = (mode, work) =>
    new Promise((resolve, reject) => {
      const transaction = database.transaction(STORE, mode, { durability: "strict" });
      const request = work(transaction.objectStore(STORE));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    });

  return {
    /** @param {string} record */
    get: (record) => transact("readonly", (store) => store.get(record)),
    /** @param {string} record @param {Uint8Array} [bytes] @param {CryptoKey} [wrappingKey] */
    put: (record, bytes, wrappingKey) => transact("readwrite", (store) => store.put({ bytes, wrappingKey }, record)),
    /** @param {string} record */
    remove: (record) => transact("readwrite", (store) => store.delete(record)),
    clear: () => transact("readwrite", (store) => store.clear()),
  };
}
