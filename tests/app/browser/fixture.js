// A browser's device as a folder of files, which `tests/fixtures/make` saves and a test loads.
//
// The device has a password, since the key that otherwise wraps its own cannot leave the browser.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { Stage } from "../stage.js";
import { Phone, setPassword } from "./phone.js";

/** A device remembers its server's address, so the browser is made to find each server at this one. */
const ORIGIN = "http://localhost:4646";

function phoneFor(stage, serverUrl) {
  const rule = `MAP ${new URL(ORIGIN).host} ${new URL(serverUrl).host}`;
  return Phone.start(stage, "fixture", { args: [`--host-resolver-rules=${rule}`] });
}

/** A page of the app's origin that does not start the app. */
const openStorage = (phone) => phone.open(`${ORIGIN}/health`);

async function save(serverUrl, codeFile, passwordFile, folder) {
  const stage = new Stage();
  stage.codes.owner = readFileSync(codeFile, "utf8").trim();
  let phone = await phoneFor(stage, serverUrl);
  await setPassword(await phone.restore("owner", ORIGIN), readFileSync(passwordFile, "utf8").trim());
  await phone.switchOff();

  phone = await phoneFor(stage, serverUrl);
  const stored = await (await openStorage(phone)).evaluate(readStorage);
  for (const [path, bytes] of Object.entries(stored)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), Buffer.from(bytes, "base64"));
  }
  await stage.close();
}

/** Returns the app's page on a phone that has the device in `folder`. */
export async function openSaved(stage, folder) {
  const stored = {};
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile()) stored[relative(folder, path)] = readFileSync(path, "base64");
  }
  const phone = await phoneFor(stage, stage.server.url);
  await (await openStorage(phone)).evaluate(writeStorage, stored);
  return phone.open(ORIGIN);
}

/** Runs in the page. Files are under `files/`, and each record of a key is `indexeddb/DATABASE/STORE/NAME`. */
async function readStorage() {
  const stored = {};
  const walk = async (folder, path) => {
    for await (const [name, handle] of folder) {
      if (handle.kind === "directory") await walk(handle, `${path}/${name}`);
      else stored[`${path}/${name}`] = new Uint8Array(await (await handle.getFile()).arrayBuffer()).toBase64();
    }
  };
  await walk(await navigator.storage.getDirectory(), "files");

  const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  for (const { name } of await indexedDB.databases()) {
    const database = await result(indexedDB.open(name));
    if (!database.objectStoreNames.contains("keys")) continue;
    const record = await result(database.transaction("keys").objectStore("keys").get("current"));
    stored[`indexeddb/${name}/keys/current`] = record.bytes.toBase64();
  }
  return stored;
}

/** Runs in the page. */
async function writeStorage(stored) {
  for (const [path, base64] of Object.entries(stored)) {
    const [place, ...names] = path.split("/");
    const bytes = Uint8Array.fromBase64(base64);
    if (place === "files") {
      let folder = await navigator.storage.getDirectory();
      for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name, { create: true });
      const file = await (await folder.getFileHandle(names.at(-1), { create: true })).createWritable();
      await file.write(bytes);
      await file.close();
    } else {
      const [database, store, record] = names;
      const opening = indexedDB.open(database);
      opening.onupgradeneeded = () => opening.result.createObjectStore(store).put({ bytes }, record);
      await new Promise((resolve) => (opening.onsuccess = resolve));
      opening.result.close();
    }
  }
}

if (process.argv[1] === import.meta.filename) await save(...process.argv.slice(2));
