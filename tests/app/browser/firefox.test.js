// The story in Firefox. With HEIRLOOM_WEBKIT=1, and under a display, it runs in WebKitGTK instead.

import assert from "node:assert/strict";
import { APP, scene } from "../stage.js";
import { until } from "./phone.js";
import { WebDriver } from "./webdriver.js";

const ENTER = "\uE007";
const FIREFOX = { "moz:firefoxOptions": { args: ["-headless"] } };

scene("in another browser someone signs up, talks, wipes the device and restores it", async (stage) => {
  await stage.serve("--web", APP);
  await stage.with("ben");
  const browser = process.env.HEIRLOOM_WEBKIT
    ? await WebDriver.start(stage, "WebKitWebDriver", {})
    : await WebDriver.start(stage, "geckodriver", FIREFOX);
  try {
    await browser.goto(stage.server.url);
    await browser.sees("Welcome to Heirloom");
    await browser.click("Create an account");
    await browser.type("Your name", `ana${ENTER}`);
    await browser.sees("Heirloom recovery sheet");
    const code = await browser.run('return document.querySelector(".sheet .code").textContent');
    await browser.click("I have kept it");
    await browser.type("Recovery code", code + ENTER);
    await browser.sees("No chats yet");

    await stage.run("ben", "send", "@ana", "The key is under the mat");
    await browser.click("Requests");
    await browser.sees("The key is under the mat");
    await browser.click("@ben");
    await browser.click("Accept");
    await browser.type("Message", `Found it${ENTER}`);
    await until(async () => (await stage.texts("ben", "@ana")).length === 2);

    await until(() => browser.run("return navigator.serviceWorker.controller !== null"));
    await stage.server.stop();
    await browser.goto("about:blank");
    await browser.goto(stage.server.url);
    await browser.sees("Found it");
    await stage.serve("--web", APP);

    await browser.click("Settings for ana");
    await browser.click("Account");
    await browser.click("Wipe");
    await browser.click("Wipe device");
    await browser.sees("This device is empty");
    await stage.run("ben", "send", "@ana", "Did you get home?");
    await browser.click("Restore my account");
    await browser.type("Recovery code", code + ENTER);
    await browser.sees("Restored and verified 3 messages");
    await browser.click("ben");
    await browser.sees("The key is under the mat");
    assert.deepEqual(await stage.texts("ben", "@ana"), ["The key is under the mat", "Found it", "Did you get home?"]);
  } finally {
    await browser.quit();
  }
});
