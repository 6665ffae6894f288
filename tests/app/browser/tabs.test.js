// Any number of tabs share one device, whichever of them closes, crashes, sleeps or is of another version.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { APP, scene } from "../stage.js";
import { chatRow, click, composer, hits, isSent, message, openChat, say, search, sees, settings } from "../steps.js";
import { Phone, phoneOf, until } from "./phone.js";

const isQueued = (page, text) => message(page, text).getByRole("img", { name: "Sending" }).waitFor();

scene("every tab is live, and the next takes the device over when its tab closes, crashes or sleeps", async (stage) => {
  const { phone, page: first } = await phoneOf(stage, ["ana", "ben"]);
  await stage.run("ben", "send", "@ana", "Hello");
  const tabs = [first];
  for (let more = 0; more < 3; more++) {
    tabs.push(await phone.open());
    await chatRow(tabs.at(-1), "ben").waitFor();
  }
  for (const tab of tabs) await openChat(tab, "ben");
  const last = tabs.at(-1);
  await say(last, "From the last tab");
  for (const tab of tabs) await isSent(tab, "From the last tab");
  assert.equal(tabs.flatMap((tab) => tab.workers()).length, 1);

  const endings = {
    closed: (tab) => tab.close(),
    crashed: (tab) => tab.goto("chrome://crash").catch(() => {}),
    slept: (tab) => tab.evaluate(() => document.dispatchEvent(new Event("freeze"))),
  };
  for (const [how, end] of Object.entries(endings)) {
    const next = tabs[1].waitForEvent("worker");
    await end(tabs.shift());
    await next;
    await say(last, `After one ${how}`);
    await isSent(last, `After one ${how}`);
  }
  const texts = ["Hello", "From the last tab", "After one closed", "After one crashed", "After one slept"];
  assert.deepEqual(await stage.texts("ben", "@ana"), texts);
});

scene(
  "with no network the app opens, reads, searches and queues, and a killed browser loses none of it",
  async (stage) => {
    const { phone, page } = await phoneOf(stage, ["ana", "ben"]);
    await stage.run("ben", "send", "@ana", "The key is under the mat");
    await sees(chatRow(page, "ben"), "under the mat");
    await phone.switchOff();
    await stage.server.stop();

    const again = await Phone.start(stage, "ana");
    const offline = await again.open();
    await search(offline, "MAT");
    await hits(offline).click();
    await say(offline, "Written in a tunnel");
    await isQueued(offline, "Written in a tunnel");
    await offline.goto("chrome://crash").catch(() => {});

    await stage.serve("--web", APP);
    const online = await again.open();
    await openChat(online, "ben");
    await isSent(online, "Written in a tunnel");
    assert.deepEqual(await stage.texts("ben", "@ana"), ["The key is under the mat", "Written in a tunnel"]);
  },
);

scene("a tab that is killed while it restores or sends loses nothing that it had acknowledged", async (stage) => {
  await stage.serve("--web", APP);
  await stage.with("ana", "ben");
  const history = Array.from({ length: 3000 }, (_, at) => `No. ${at}`);
  await stage.sendAll("ben", "@ana", history);
  const phone = await Phone.start(stage, "ana");
  const acknowledged = [];
  // Each life is cut a little later, so the kills fall on opening, restoring, backfill and sending in turn.
  for (let life = 0; acknowledged.length < 30 || life < 10; life++) {
    const page = await phone.open();
    await page.exposeFunction("acknowledge", (text) => acknowledged.push(text));
    const work = async ([life, server, secret]) => {
      const { call } = await import("./js/api.js");
      const { account, stopped } = await call("standing", {});
      if (!account || stopped) await call("restore", { server, secret, device_name: "Phone" });
      for (let at = 0; ; at++) {
        await call("queue", { chat: "@ben", text: `Life ${life}, ${at}` });
        await window.acknowledge(`Life ${life}, ${at}`);
        await new Promise((resolve) => setTimeout(resolve, 100));
      }
    };
    await page.waitForEvent("worker").catch(() => {});
    const working = page.evaluate(work, [life, stage.server.url, stage.codes.ana]).catch((error) => error.message);
    await page.waitForTimeout(60 * 1.5 ** life);
    await page.goto("chrome://crash").catch(() => {});
    assert.match(await working, /crashed|closed|destroyed/);
  }
  const page = await phone.open();
  const call = (method) => page.evaluate(async (method) => (await import("./js/api.js")).call(method, {}), method);
  await chatRow(page, "ben").waitFor();
  await call("sync");
  assert.deepEqual((await call("verify"))[0].problems, []);
  const texts = await stage.texts("ben", "@ana");
  assert.equal(new Set(texts).size, texts.length, "nothing is sent twice");
  assert.deepEqual(
    texts.filter((text) => acknowledged.includes(text)),
    acknowledged,
  );
});

/** Gives the app in `folder` another build's hash, as `web/build` would after a change. */
function rebuild(folder, build) {
  const path = (name) => join(folder, name);
  const digest = () =>
    createHash("sha256")
      .update(readFileSync(path("js/browser/build.js")))
      .digest("base64");
  const restamp = (text) => text.replace(/BUILD = "\w+"/, `BUILD = "${build}"`);
  const before = digest();
  writeFileSync(path("js/browser/build.js"), restamp(readFileSync(path("js/browser/build.js"), "utf8")));
  writeFileSync(
    path("service-worker.js"),
    restamp(readFileSync(path("service-worker.js"), "utf8")).replace(before, digest()),
  );
}

scene("an update keeps drafts and queued messages, and a tab of another version stays out", async (stage) => {
  const folder = stage.path("app");
  cpSync(APP, folder, { recursive: true, filter: (path) => !/\.(br|gz)$/.test(path) });
  await stage.serve("--web", folder);
  await stage.with("ana", "ben");
  await stage.run("ben", "send", "@ana", "Hello");
  const phone = await Phone.start(stage, "ana");
  const owner = await phone.restore("ana");
  const writer = await phone.open();
  await openChat(writer, "ben");

  const newer = "f".repeat(64);
  rebuild(folder, newer);
  const early = await phone.context.newPage();
  const tools = await phone.context.newCDPSession(early);
  await tools.send("Network.enable");
  await tools.send("Network.setBypassServiceWorker", { bypass: true });
  await early.goto(stage.server.url);
  await sees(early, "Another tab runs a different version");
  await early.close();

  await owner.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
  await sees(owner, "A new version is ready");
  await stage.server.stop();
  await say(writer, "Queued before the update");
  await isQueued(writer, "Queued before the update");
  await composer(writer).fill("Half a thought");
  await Promise.all([owner.waitForEvent("load"), writer.waitForEvent("load"), click(owner, "Update")]);

  await sees(await settings(owner, "App"), `Build ${newer}`);
  await until(async () => (await composer(writer).inputValue()) === "Half a thought");
  await stage.serve("--web", folder);
  await isSent(writer, "Queued before the update");
  assert.equal((await owner.evaluate(() => caches.keys())).length, 1, "the earlier build's files are gone");
});

scene("a build with a file that its list does not vouch for is not installed", async (stage) => {
  const folder = stage.path("app");
  cpSync(APP, folder, { recursive: true, filter: (path) => !/\.(br|gz)$/.test(path) });
  await stage.serve("--web", folder);
  await stage.with("ana");
  const page = await (await Phone.start(stage, "ana")).restore("ana");
  rebuild(folder, "f".repeat(64));
  writeFileSync(join(folder, "js/shell.js"), "// Half of a deployment.");
  const outcome = await page.evaluate(async () => {
    const { installing } = await (await navigator.serviceWorker.ready).update();
    return new Promise((resolve) => (installing.onstatechange = () => resolve(installing.state)));
  });
  assert.equal(outcome, "redundant");
  await page.reload();
  await sees(page, "No chats yet");
});
