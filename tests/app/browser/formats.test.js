// What a released format stored in a browser opens, whole. The fixture is never made again.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { APP, scene } from "../stage.js";
import { hits, isSent, message, openChat, say, search } from "../steps.js";
import { openSaved } from "./fixture.js";
import { unlock } from "./phone.js";

const FIXTURE = join(import.meta.dirname, "../../fixtures/format-2");

scene("a browser's device of format 2 unlocks, has its history, catches up and writes on", async (stage) => {
  for (const name of ["server", "code.txt"]) cpSync(join(FIXTURE, name), stage.path(name), { recursive: true });
  await stage.serve("--web", APP);
  const page = await openSaved(stage, join(FIXTURE, "browser"));
  await unlock(page, "drawer");
  await openChat(page, "Family");
  await message(page, "Dinner at seven").waitFor();
  await say(page, "Years later");
  await isSent(page, "Years later");
  // The first was imported before the device was saved, and the second was sent after.
  for (const text of ["Happy birthday", "The last word"]) {
    await search(page, text);
    await hits(page).filter({ hasText: text }).waitFor();
  }

  await stage.run("new", "restore", "--server", stage.server.url, "--code-file", "code.txt");
  assert.equal((await stage.texts("new", "Family")).at(-1), "Years later");
});
