// Chromium with one tab, for measuring. Playwright has the browser keep and report every request's body, which costs
// more time and memory than the app does. This asks only that scripts be run in the page.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { findChromium } from "../stage.js";

const FLAGS = [
  "--headless",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-extensions",
  "--disable-sync",
  "--remote-debugging-pipe",
  "--window-size=360,640",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

export class BareBrowser {
  #child;
  #waiting = new Map();
  #lastId = 0;
  #session;

  /** The same profile is the same device, started again. */
  static async start(profile) {
    const browser = new BareBrowser();
    browser.profile = profile;
    await browser.#start();
    return browser;
  }

  async #start() {
    const stdio = ["ignore", "ignore", "ignore", "pipe", "pipe"];
    this.#child = spawn(findChromium(), [...FLAGS, `--user-data-dir=${this.profile}`, "about:blank"], { stdio });
    let unfinished = "";
    this.#child.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unfinished + text).split("\0");
      unfinished = messages.pop();
      for (const message of messages.map((it) => JSON.parse(it))) this.#waiting.get(message.id)?.(message);
    });
    // The browser's own start is not the app's.
    await new Promise((resolve) => setTimeout(resolve, 4000));
    const { targetInfos } = await this.send("Target.getTargets");
    const { targetId } = targetInfos.find((it) => it.type === "page");
    this.#session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
  }

  async send(method, params = {}) {
    const id = ++this.#lastId;
    const answered = new Promise((resolve) => this.#waiting.set(id, resolve));
    this.#child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
    const { result, error } = await answered;
    if (error || result.exceptionDetails) throw new Error(JSON.stringify(error ?? result.exceptionDetails));
    return result;
  }

  /** Runs a function in the page. */
  async run(work, ...args) {
    const expression = `(${work})(...${JSON.stringify(args)})`;
    return (await this.send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true })).result.value;
  }

  async stop() {
    this.#session = undefined;
    await Promise.all([once(this.#child, "exit"), this.send("Browser.close")]);
  }
}
