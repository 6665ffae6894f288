// Push, notifications and the badge. The browser has no push service here, so DevTools delivers each push.

import assert from "node:assert/strict";
import { createECDH, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { APP, scene } from "../stage.js";
import { chatRow, sees, settings } from "../steps.js";
import { Phone, setPassword, until } from "./phone.js";

/** Playwright has every page focused, so this makes one look as if the user were elsewhere. */
async function lookAway(page) {
  await page.evaluate(() => {
    document.hasFocus = () => false;
    dispatchEvent(new Event("blur"));
  });
  const [worker] = page.context().serviceWorkers();
  await worker?.evaluate(
    () => void Object.defineProperty(self.WindowClient.prototype, "focused", { get: () => false }),
  );
}

/** A page of the app's origin that is not the app, from which to see its notifications. */
async function onlooker(phone) {
  const page = await phone.context.newPage();
  const tools = await phone.context.newCDPSession(page);
  const registered = new Promise((resolve) => tools.on("ServiceWorker.workerRegistrationUpdated", resolve));
  await tools.send("ServiceWorker.enable");
  const { registrationId } = (await registered).registrations[0];
  const origin = phone.stage.server.url;
  const list = async () => (await self.registration.getNotifications()).map((it) => [it.title, it.body]);
  return {
    push: () => tools.send("ServiceWorker.deliverPushMessage", { origin, registrationId, data: "wake" }),
    notifications: () => phone.context.serviceWorkers()[0].evaluate(list),
    async shows(expected) {
      await until(async () => JSON.stringify(await this.notifications()) === JSON.stringify(expected));
    },
  };
}

scene("a notification has the text while a tab is open, and says only “New message” while none is", async (stage) => {
  const pushService = createServer((_, response) => response.writeHead(201).end()).listen(0, "127.0.0.1");
  pushService.unref();
  await once(pushService, "listening");
  await stage.serve("--web", APP, "--push-allow", "127.0.0.1");
  await stage.with("ana", "ben");
  await stage.withStrangers("cai");
  const phone = await Phone.start(stage, "ana", { permissions: ["notifications"] });
  await phone.context.addInitScript(
    ([endpoint, keys]) => {
      PushManager.prototype.subscribe = async () => ({ endpoint, getKey: (name) => new Uint8Array(keys[name]).buffer });
      navigator.setAppBadge = async (count) => void (window.badge = count);
    },
    [
      `http://127.0.0.1:${pushService.address().port}/ana`,
      { p256dh: [...createECDH("prime256v1").generateKeys()], auth: [...randomBytes(16)] },
    ],
  );
  const page = await phone.restore("ana");
  const system = await onlooker(phone);

  await stage.run("ben", "send", "@ana", "While you look");
  await sees(chatRow(page, "ben"), "While you look");
  await page.waitForFunction(() => window.badge === 1);
  await page.evaluate(async () => (await import("./js/alerts.js")).showNews());
  assert.deepEqual(await system.notifications(), []);

  await lookAway(page);
  await stage.run("cai", "send", "@ana", "From a stranger");
  await system.push();
  await system.shows([["Heirloom is up to date", ""]]);
  assert.equal(await page.evaluate(() => window.badge), 1);

  await stage.run("ben", "send", "@ana", "While you are away");
  await system.shows([["ben", "While you are away"]]);
  await page.waitForFunction(() => window.badge === 2);

  // A phone cuts the socket of a tab in the background. The push then has the tab fetch the message.
  await page.evaluate(async () => {
    const { inbox } = await import("./js/live.js");
    inbox.set = () => {};
  });
  await stage.run("ben", "send", "@ana", "By a push");
  await system.push();
  await system.shows([["ben", "By a push"]]);

  await page.close();
  let isWoken = false;
  pushService.once("request", () => (isWoken = true));
  await until(async () => (await stage.run("ben", "send", "@ana", "While it is closed")) && isWoken);
  await system.push();
  await until(async () => (await system.notifications()).some(([title, body]) => title === "New message" && !body));

  const back = await phone.open();
  await chatRow(back, "ben").waitFor();
  await system.shows([]);
  await setPassword(back, "quince-umbrella-42");
  await lookAway(back);
  await stage.run("ben", "send", "@ana", "Behind the lock");
  await system.shows([["New message", ""]]);
});

scene("a browser with no push service says that notifications need an open tab", async (stage) => {
  await stage.serve("--web", APP);
  await stage.with("ana");
  const phone = await Phone.start(stage, "ana", { permissions: ["notifications"] });
  await phone.context.addInitScript(() => {
    PushManager.prototype.subscribe = () => Promise.reject(new DOMException("no service", "AbortError"));
  });
  await sees(await settings(await phone.restore("ana"), "App"), "They come only while a tab is open");
});

scene("the local app raises a system notification, but for a muted chat only at a mention", async (stage) => {
  await stage.with("ana", "ben", "cleo");
  await stage.run("cleo", "send", "@ana", "Hello");
  await stage.run("ana", "mute", "@cleo");
  await stage.run("ana", "group", "create", "Garden", "cleo");
  await stage.run("ana", "mute", "Garden");
  const { app_url } = await stage.start("--home", "ana", "app", "--no-browser");
  const phone = await Phone.start(stage, "desk", { permissions: ["notifications"] });
  await phone.context.addInitScript(() => {
    window.raised = [];
    window.Notification = class extends Notification {
      constructor(title, options) {
        super(title, options);
        window.raised.push([title, options.body]);
      }
    };
  });
  const page = await phone.open(app_url);
  await chatRow(page, "cleo").waitFor();
  await lookAway(page);
  await stage.run("cleo", "send", "@ana", "Muted");
  await stage.run("ben", "send", "@ana", "Lunch?");
  await page.waitForFunction(() => window.raised.length > 0);
  assert.deepEqual(await page.evaluate(() => window.raised), [["ben", "Lunch?"]]);
  await stage.run("cleo", "send", "Garden", "Over to @ana");
  await page.waitForFunction(() => window.raised.length > 1);
  assert.deepEqual(await page.evaluate(() => window.raised.slice(1)), [["Garden", "cleo: Over to @ana"]]);
});
