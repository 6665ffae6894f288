// What a browser's profile folder holds, with and without a device password.

import assert from "node:assert/strict";
import { APP, scene } from "../stage.js";
import {
  act,
  answer,
  attach,
  chatRow,
  click,
  composer,
  downloaded,
  hits,
  isAccessible,
  message,
  openChat,
  say,
  search,
  sees,
} from "../steps.js";
import { Phone, phoneOf, setPassword, unlock } from "./phone.js";

const PASSWORD = "quince-umbrella-42";

scene("the profile holds no message, name, draft, file, query or code in the clear", async (stage) => {
  const { phone, page } = await phoneOf(stage, ["anaquilte", "benoxmere"]);
  await stage.run("benoxmere", "send", "@anaquilte", "received marmalade");
  // Large enough to be saved through the service worker.
  const large = stage.file("fetched-almanac.txt", "fetched periwinkle ".repeat(2e6));
  await stage.run("benoxmere", "send", "@anaquilte", "--file", large);
  await search(page, "received marmalade");
  await hits(page).click();
  await attach(page, { name: "sent-ledger.txt", mimeType: "text/plain", buffer: Buffer.from("attached gooseberry") });
  await say(page, "written clementine");
  await message(page, "sent-ledger").getByRole("img", { name: "Sent" }).waitFor();
  assert.equal((await downloaded(page, () => act(page, "fetched-almanac", "Save file"))).bytes.length, 38e6);
  await composer(page).fill("drafted persimmon");
  await page.evaluate(async () => {
    await (await import("./js/chat/drafts.js")).saveDrafts();
    localStorage.setItem("control", "planted nectarine");
  });
  await phone.switchOff();

  assert.notDeepEqual(phone.filesHolding(["planted nectarine"]), [], "the search finds what is there");
  const texts = ["received marmalade", "fetched periwinkle", "attached gooseberry", "written clementine"];
  const others = ["drafted persimmon", "sent-ledger", "benoxmere", "anaquilte", stage.codes.anaquilte];
  for (const text of [...texts, ...others]) assert.deepEqual(phone.filesHolding([text]), [], text);
});

/** Runs `work` on the store of the key's records, in the page. */
const withRecords = (page, work) =>
  page.evaluate(`import("./js/browser/key-records.js").then((it) => it.openKeyRecords("heirloom")).then(${work})`);

scene("with a device password the profile holds no usable key, not even the earlier one", async (stage) => {
  const { phone, page } = await phoneOf(stage, ["ana", "ben"]);
  await stage.run("ben", "send", "@ana", "Behind the lock");
  const isExtractable = await withRecords(page, async (records) => {
    // As a browser might, this keeps the earlier record on the disk.
    const { bytes, wrappingKey } = await records.get("current");
    await records.put("earlier", bytes, wrappingKey);
    return wrappingKey.extractable;
  });
  assert.equal(isExtractable, false);
  await setPassword(page, PASSWORD);
  await openChat(page, "ben");
  await phone.switchOff();
  assert.deepEqual(phone.filesHolding([PASSWORD]), []);

  const again = await Phone.start(stage, "ana");
  const [one, other] = [await again.open(), await again.open()];
  await sees(one, "This device is locked");
  await isAccessible(one);
  await unlock(other, "not the password");
  await sees(other.getByRole("alert"), "Wrong device password");
  await unlock(other, PASSWORD);
  for (const tab of [one, other]) await sees(chatRow(tab, "ben"), "Behind the lock");
  await other.close();

  // A change of password that was cut short leaves two records, and the database under the newer one.
  await withRecords(one, async (records) => {
    const [locked, earlier] = [await records.get("current"), await records.get("earlier")];
    await records.put("next", locked.bytes);
    await records.put("current", earlier.bytes, earlier.wrappingKey);
  });
  await one.reload();
  await unlock(one, PASSWORD);
  await chatRow(one, "ben").waitFor();

  await withRecords(one, async (records) => {
    const earlier = await records.get("earlier");
    await records.put("current", earlier.bytes, earlier.wrappingKey);
  });
  await one.reload();
  await sees(one, "This device’s data is lost");
});

scene("someone who has forgotten the device password erases the device and restores", async (stage) => {
  const { page } = await phoneOf(stage, ["ana", "ben"]);
  await stage.run("ben", "send", "@ana", "Not lost");
  await setPassword(page, PASSWORD);
  await page.reload();
  await click(page, "I have forgotten it");
  await answer(page, "Erase this device?", "Erase");
  await stage.restoreIn(page, "ana");
  await page.reload();
  await sees(chatRow(page, "ben"), "Not lost");
});

scene("the app's policy lets a script make no other worker, no policy and no connection elsewhere", async (stage) => {
  await stage.serve("--web", APP);
  const page = await (await Phone.start(stage, "ana")).open();
  await sees(page, "Welcome to Heirloom");
  const outcomes = await page.evaluate(
    async (elsewhere) => {
      const attempts = [
        () => new Worker("js/main.js"),
        () => window.trustedTypes.createPolicy("heirloom", {}),
        () => window.trustedTypes.createPolicy("other", {}),
        () => fetch(elsewhere, { mode: "no-cors" }),
      ];
      return (await Promise.allSettled(attempts.map(async (attempt) => attempt()))).map((it) => it.status);
    },
    `${stage.server.url.replace("127.0.0.1", "localhost")}/health`,
  );
  assert.deepEqual(outcomes, ["rejected", "rejected", "rejected", "rejected"]);
  stage.faults.length = 0;
});
