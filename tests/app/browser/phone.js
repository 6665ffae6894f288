// A phone: Chromium with a profile of its own on the disk, at a phone's size, used by touch.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { APP, findChromium, PATIENCE_MS } from "../stage.js";
import { button, click, dialog, PHONE, settings, type } from "../steps.js";

export class Phone {
  /** The same name is the same phone, started again. */
  static async start(stage, name, { args = [], ...options } = {}) {
    const phone = new Phone();
    phone.stage = stage;
    phone.profile = stage.path(`profile-${name}`);
    phone.context = await chromium.launchPersistentContext(phone.profile, {
      executablePath: findChromium(),
      args: ["--disable-quic", ...args],
      locale: "en-GB",
      ...PHONE,
      ...options,
    });
    stage.watch(phone.context);
    return phone;
  }

  async open(url = this.stage.server.url) {
    const page = await this.context.newPage();
    await page.goto(url);
    return page;
  }

  /** Opens the app, restores an account that the command made, and waits until it would open offline. */
  async restore(name, url) {
    const page = await this.open(url);
    await this.stage.restoreIn(page, name);
    return page;
  }

  switchOff = () => this.context.close();

  /** Sends a command of the DevTools protocol. */
  async devTools(page, method, params) {
    return (await this.context.newCDPSession(page)).send(method, params);
  }

  /** The files of its profile that hold any of these texts, in UTF-8 or UTF-16. */
  filesHolding(texts) {
    const needles = texts.flatMap((text) => [Buffer.from(text), Buffer.from(text, "utf16le")]);
    return readdirSync(this.profile, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .filter((path) => {
        const bytes = readFileSync(path);
        return needles.some((needle) => bytes.includes(needle));
      });
  }
}

/** A server that serves the app, an account for each name, and the phone "ana", on which the first is restored. */
export async function phoneOf(stage, names, options) {
  await stage.serve("--web", APP);
  await stage.with(...names);
  const phone = await Phone.start(stage, "ana", options);
  return { phone, page: await phone.restore(names[0]) };
}

export async function setPassword(page, password) {
  await click(await settings(page, "App"), "Set");
  const asking = dialog(page, "Set a device password");
  await type(asking, "New password", password);
  await type(asking, "New password again", password);
  await click(asking, "Set password");
  await button(dialog(page, "Settings"), "Remove").waitFor();
  await click(dialog(page, "Settings"), "Close");
}

export async function unlock(page, password) {
  await type(page, "Device password", password);
  await click(page, "Unlock");
}

/** Asks until the answer is truthy. */
export async function until(ask) {
  for (const began = Date.now(); Date.now() < began + PATIENCE_MS;) {
    const answer = await ask();
    if (answer) return answer;
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
  throw new Error(`never came true: ${ask}`);
}
