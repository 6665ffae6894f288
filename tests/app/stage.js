// A scratch folder, the `heirloom` command and Chromium, for as long as one test lasts.
// With `HEIRLOOM_CARRIER=browser` the app runs on a phone, as a device of its own beside the command's.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { call, click, ON_PHONE, PHONE, sees, type } from "./steps.js";

const BINARY = resolve(process.env.HEIRLOOM_BIN ?? join(import.meta.dirname, "../../target/debug/heirloom"));
/** What `web/build` made. */
export const APP = resolve(process.env.HEIRLOOM_APP ?? join(import.meta.dirname, "../../target/app"));
export const PATIENCE_MS = Number(process.env.HEIRLOOM_PATIENCE_MS ?? 60_000);

export function findChromium() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  return (
    process.env.CHROMIUM ?? places.find(existsSync) ?? assert.fail("install chromium, or set CHROMIUM to its path")
  );
}

/** A test that also fails if a page throws, breaks its policy, or asks another origin for anything. */
export function scene(name, play) {
  test(name, { timeout: 10 * PATIENCE_MS }, async (context) => {
    const stage = new Stage();
    context.after(() => stage.close());
    await play(stage);
    assert.deepEqual(stage.faults, []);
  });
}

/** A scene about what only the command's own page has, such as its secret or its folder. */
export function loopbackScene(name, play) {
  if (!ON_PHONE) scene(name, play);
}

/** A scene about the keyboard's shortcuts. It shares a run with loopback, since that run has the desktop. */
export const keyboardScene = loopbackScene;

export class Stage {
  folder = mkdtempSync(join(tmpdir(), "heirloom-app-"));
  faults = [];
  codes = {};
  environment = {};
  #children = new Set();
  #contexts = [];
  /** The browser of each home that has been opened on a phone. */
  #phones = new Map();

  async close() {
    for (const context of this.#contexts) await context.close();
    await this.browser?.close();
    await Promise.all([...this.#children].map((child) => this.#stop(child)));
    rmSync(this.folder, { recursive: true });
  }

  path = (name) => join(this.folder, name);

  file(name, content, options) {
    writeFileSync(this.path(name), content, options);
    return this.path(name);
  }

  /** Runs a command on a device, and returns its lines. */
  async run(home, ...args) {
    const options = { cwd: this.folder, env: {}, maxBuffer: 1 << 28 };
    const { stdout } = await promisify(execFile)(BINARY, ["--json", "--yes", "--home", home, ...args], options);
    return stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  /** Starts a command that goes on, and returns its first line with a way to stop it. */
  async start(...args) {
    const child = spawn(BINARY, ["--json", ...args], {
      cwd: this.folder,
      env: this.environment,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.#children.add(child);
    const [line] = await once(createInterface(child.stdout), "line", { signal: AbortSignal.timeout(PATIENCE_MS) });
    return {
      ...JSON.parse(line),
      stop: () => this.#stop(child),
      // A suspended server still has its connections accepted, and answers nothing.
      hang: () => child.kill("SIGSTOP"),
      resume: () => child.kill("SIGCONT"),
    };
  }

  /** Starts another program, and returns a way to stop it. */
  spawn(program, args, environment) {
    const child = spawn(program, args, { cwd: this.folder, env: { ...process.env, ...environment }, stdio: "ignore" });
    this.#children.add(child);
    return () => this.#stop(child);
  }

  /** A second call uses the first one's port. */
  async serve(...flags) {
    const address = this.server?.url.slice("http://".length) ?? "127.0.0.1:0";
    const registration = flags.includes("--registration") ? [] : ["--registration", "open"];
    this.server = await this.start(
      "serve",
      "--data",
      "server",
      "--listen",
      address,
      "--no-rate-limits",
      ...registration,
      ...(ON_PHONE ? ["--web", APP] : []),
      ...flags,
    );
  }

  /** A server, and an account for each name, whose home is the name. The first knows the others. */
  async with(first, ...others) {
    await this.withStrangers(first, ...others);
    for (const name of others) await this.introduce(first, name);
  }

  /** Has a device verify someone, so that their messages and groups are no requests. */
  async introduce(home, name) {
    const [{ safety_number }] = await this.run(home, "contact", "show", name);
    await this.run(home, "contact", "verify", name, safety_number);
  }

  /** The same, with nobody known to anybody. */
  async withStrangers(...names) {
    if (!this.server) await this.serve();
    for (const name of names) {
      const [made] = await this.run(
        name,
        "init",
        name,
        "--server",
        this.server.url,
        "--device-name",
        `${name}’s phone`,
      );
      this.codes[name] = made.recovery_code;
    }
  }

  /** Restores an account in another home, which is also the device's name. */
  async addDevice(name, home) {
    const code = this.file(`${name}.code`, this.codes[name]);
    await this.run(home, "restore", "--server", this.server.url, "--code-file", code, "--device-name", home);
  }

  /** The texts of a chat, as a device has them after catching up. */
  async texts(home, chat) {
    return (await this.run(home, "history", chat, "--all")).map((it) => it.file?.name ?? it.text);
  }

  /** Keeps files on their way from the page to its device, as a large one would be, until the result is called. */
  async holdFiles(page) {
    if (ON_PHONE) return holdFilesFromWorker(page);
    let release;
    const released = new Promise((resolve) => (release = resolve));
    await page.route("**/upload", (route) => released.then(() => route.continue()));
    return release;
  }

  async sendAll(home, chat, texts) {
    const batch = this.file("batch.jsonl", texts.map((text) => JSON.stringify({ chat, text })).join("\n"));
    return this.run(home, "send", "--batch", batch);
  }

  /**
   * Runs `heirloom app` on a device, and opens it. A phone cannot use that folder, so if the folder has an account,
   * its device links the phone. With `isOnlyDevice` it then logs out. The other options are the browser's.
   */
  async app(home, { isOnlyDevice, ...options } = {}) {
    if (ON_PHONE) {
      const page = await this.#openPhone(home, isOnlyDevice, options);
      return Object.assign(page, { stopApp: () => page.close() });
    }
    const app = await this.start("--home", home, "app", "--no-browser");
    return Object.assign(await this.visit(app.app_url, options), { stopApp: app.stop });
  }

  /** Has the device that `app` will open exist by now, and know all that has happened so far. */
  async catchUp(home) {
    if (!ON_PHONE) return this.run(home, "sync");
    const page = await this.app(home);
    await call(page, "sync");
    await page.stopApp();
  }

  /** Restores an account in a browser that is a device, and waits until the app would open with no network. */
  async restoreIn(page, name) {
    await click(page, "Restore my account");
    await type(page, "Recovery code", this.codes[name]);
    await click(page, "Restore");
    await sees(page, "Restored and verified");
    await click(page, "Done");
    await page.waitForFunction(() => navigator.serviceWorker.controller);
  }

  /** Notes the faults of a browser's pages, and closes it at the end. */
  watch(context) {
    this.#contexts.push(context);
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("weberror", (it) => this.faults.push(it.error().stack));
    context.on("console", (it) => /Content Security Policy|Trusted/.test(it.text()) && this.faults.push(it.text()));
  }

  async visit(url, options) {
    this.browser ??= await chromium.launch({
      executablePath: findChromium(),
      args: ["--disable-quic", "--use-fake-device-for-media-stream"],
    });
    const context = await this.browser.newContext({
      viewport: { width: 1100, height: 720 },
      locale: "en-GB",
      ...options,
    });
    const { origin } = new URL(url);
    this.watch(context);
    context.on("request", (it) => new URL(it.url()).origin === origin || this.faults.push(it.url()));
    const page = await context.newPage();
    await page.goto(url);
    return page;
  }

  async #openPhone(home, isOnlyDevice, options) {
    if (this.#phones.has(home)) {
      const page = await this.#phones.get(home).newPage();
      await page.goto(this.server.url);
      return page;
    }
    if (!this.server) await this.serve();
    const page = await this.visit(this.server.url, { ...PHONE, ...options });
    this.#phones.set(home, page.context());
    await sees(page, "Welcome to Heirloom");
    // The offers above the inbox have tests of their own.
    await page.evaluate(() => localStorage.setItem("declined", "install alerts"));
    if (existsSync(this.path(`${home}/device.key`))) await this.#link(page, home, isOnlyDevice);
    // From then on it opens with the server away.
    await page.waitForFunction(() => navigator.serviceWorker.controller);
    return page;
  }

  /** Unlike a restore this needs no code, stretches no secret, and marks no earlier device as lost. */
  async #link(page, home, isOnlyDevice) {
    const { code } = await call(page, "start_link", { server: this.server.url, device_name: "The browser" });
    const approved = this.run(home, "device", "approve", "--link-code-file", this.file("link.code", code));
    await Promise.all([approved, call(page, "await_link")]);
    await sees(page, "Restored and verified");
    if (isOnlyDevice) await this.run(home, "logout");
    await call(page, "sync");
    await page.evaluate(async () => {
      const { call, firstValue } = await import("./js/api.js");
      const { notices } = await firstValue("watch_standing", {});
      await call("dismiss_notices", { ids: notices.map((it) => it.id) });
      await call("dismiss_backfill", {});
    });
    await page
      .locator(".cards")
      .getByText(/Restored and verified|Security notice/)
      .first()
      .waitFor({ state: "detached" });
  }

  async #stop(child) {
    this.#children.delete(child);
    child.kill("SIGCONT");
    if (child.kill()) await once(child, "exit");
  }
}

/** A tab hands each file to the worker in a message on a channel. */
async function holdFilesFromWorker(page) {
  await page.evaluate(() => {
    const released = new Promise((resolve) => (window.releaseFiles = resolve));
    const { postMessage } = BroadcastChannel.prototype;
    BroadcastChannel.prototype.postMessage = function (message) {
      if (message.method === "queueFile") released.then(() => postMessage.call(this, message));
      else postMessage.call(this, message);
    };
  });
  return () => page.evaluate(() => window.releaseFiles());
}
