// Measures the browser as a device, beside the command: `node tests/app/browser/bench.js CORPUS [RUNS]`.
// The corpus is a file of JSON lines, each with a `text`. It asserts nothing about time.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { APP, Stage } from "../stage.js";
import { act, attach, click, message, openChat, sees, type } from "../steps.js";
import { Phone } from "./phone.js";

const [corpusPath, runs = "5"] = process.argv.slice(2);
const MESSAGES = 40_000;
const CHATS = 200;
const SEARCHES = 1000;
const FILE_BYTES = 500e6;

const corpus = readFileSync(corpusPath, "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line).text);
const at = (values, share) => [...values].sort((one, other) => one - other)[Math.floor(share * (values.length - 1))];
const report = (what, values, unit = "ms") =>
  console.log(`${what}: ${at(values, 0.5).toFixed(1)} ${unit} (${values.map(Math.round).join(", ")})`);

function downloadSize() {
  const paths = readFileSync(join(APP, "SHA256SUMS"), "utf8").match(/(?<= {2}).+/g);
  for (const ending of [".br", ".gz"]) {
    const sizeOf = (path) => statSync(join(APP, path.endsWith(".png") ? path : path + ending)).size;
    console.log(`download, ${ending}: ${paths.reduce((sum, path) => sum + sizeOf(path), 0)} bytes`);
  }
}

async function fill(stage) {
  await stage.serve("--web", APP);
  await stage.with("ana", "ben");
  const lines = [];
  for (let number = 0; number < CHATS; number++) {
    const [{ conversation: chat }] = await stage.run("ben", "group", "create", `Chat ${number}`, "ana");
    for (let row = number; row < MESSAGES; row += CHATS) lines.push({ chat, text: corpus[row % corpus.length] });
  }
  for (let from = 0; from < MESSAGES; from += 5000) {
    const batch = lines.slice(from, from + 5000).map((line) => JSON.stringify(line));
    await stage.run("ben", "send", "--batch", stage.file("batch.jsonl", batch.join("\n")));
  }
}

/** Runs in the page. It resolves to the time at which an element with this text has come. */
function whenShown([selector, text]) {
  return new Promise((resolve) => {
    const look = () => document.querySelector(selector)?.textContent.includes(text) && resolve(performance.now());
    new MutationObserver(look).observe(document, { childList: true, subtree: true });
    look();
  });
}

async function restore(stage, name) {
  const phone = await Phone.start(stage, name);
  const page = await phone.open();
  page.setDefaultTimeout(600_000);
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await click(page, "Restore my account");
  await type(page, "Recovery code", stage.codes.ana);
  const times = Promise.all([
    page.evaluate(() => new Promise((resolve) => addEventListener("submit", () => resolve(performance.now()), true))),
    page.evaluate(whenShown, [".row-title", "Chat"]),
    page.evaluate(whenShown, [".cards", "Restored and verified"]),
  ]);
  await click(page, "Restore");
  const [began, usable, complete] = await times;
  await sees(page, `Restored and verified ${MESSAGES.toLocaleString("en-GB")} messages`);
  return { phone, page, usable: usable - began, complete: complete - began };
}

/** Each query is a word of a message or, in a script with no spaces, its first letters. */
function search(page) {
  const queries = Array.from({ length: SEARCHES }, (_, number) => {
    const words = corpus[(number * 37) % MESSAGES].split(/\s+/).filter(Boolean);
    return [...words[number % words.length]].slice(0, words.length > 1 ? 12 : 3).join("");
  });
  return page.evaluate(async (queries) => {
    const { call } = await import("./js/api.js");
    const times = [];
    for (const query of queries) {
      const began = performance.now();
      await call("search", { query, limit: 50 });
      times.push(performance.now() - began);
    }
    return times;
  }, queries);
}

async function secondStart(stage, name) {
  const phone = await Phone.start(stage, name);
  const page = await phone.context.newPage();
  await page.addInitScript(`window.shown = (${whenShown})([".row-title", "Chat"])`);
  // The browser's own start is not the app's.
  await page.waitForTimeout(2000);
  await page.goto(stage.server.url);
  const time = await page.evaluate(() => window.shown);
  await phone.switchOff();
  return time;
}

/** The proportional set sizes, in MiB, of the processes of the browser that uses this profile. */
function memoryOf(profile) {
  const sizes = { all: 0, largestTab: 0 };
  for (const id of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const command = readFileSync(`/proc/${id}/cmdline`, "utf8");
      if (!command.includes(profile)) continue;
      const size = /^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${id}/smaps_rollup`, "utf8"))[1] / 1024;
      sizes.all += size;
      if (command.includes("--type=renderer")) sizes.largestTab = Math.max(sizes.largestTab, size);
    } catch {
      // The process has ended.
    }
  }
  return sizes;
}

async function measured(what, phone, work) {
  const samples = [memoryOf(phone.profile)];
  const sampling = setInterval(() => samples.push(memoryOf(phone.profile)), 250);
  const began = performance.now();
  await work().finally(() => clearInterval(sampling));
  const range = (part) =>
    `${Math.round(samples[0][part])} to ${Math.round(Math.max(...samples.map((it) => it[part])))}`;
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  console.log(`${what}: ${seconds} s; the tab from ${range("largestTab")} MiB, the whole browser from ${range("all")}`);
}

async function largeFile(stage) {
  await stage.with("cleo", "dan");
  await stage.run("dan", "send", "@cleo", "Hello");
  const path = stage.path("large.bin");
  execFileSync("sh", ["-c", `head --bytes ${FILE_BYTES} /dev/urandom > large.bin`], { cwd: stage.folder });
  for (const [name, other] of [
    ["cleo", "dan"],
    ["dan", "cleo"],
  ]) {
    const phone = await Phone.start(stage, name);
    const page = await phone.restore(name);
    page.setDefaultTimeout(600_000);
    await openChat(page, other);
    if (name === "cleo") {
      await attach(page, path);
      await measured("sending 500 MB", phone, async () => {
        await click(page, "Send");
        await message(page, "large.bin").getByRole("img", { name: "Sent" }).waitFor();
      });
    } else {
      let saved;
      await measured("saving 500 MB", phone, async () => {
        const [download] = await Promise.all([page.waitForEvent("download"), act(page, "large.bin", "Save file")]);
        saved = await download.path();
      });
      execFileSync("cmp", [path, saved]);
    }
    await phone.switchOff();
  }
}

const stage = new Stage();
try {
  downloadSize();
  await fill(stage);
  const figures = { native: [], usable: [], complete: [], starts: [] };
  for (let run = 0; run < Number(runs); run++) {
    const began = performance.now();
    await stage.addDevice("ana", `native-${run}`);
    figures.native.push(performance.now() - began);
    rmSync(stage.path(`native-${run}`), { recursive: true });
    const { phone, page, usable, complete } = await restore(stage, run);
    figures.usable.push(usable);
    figures.complete.push(complete);
    if (run === 0) {
      const times = await search(page);
      console.log(`search: ${at(times, 0.5).toFixed(1)} ms (median), ${at(times, 0.99).toFixed(1)} ms (99%)`);
    }
    await phone.switchOff();
    figures.starts.push(await secondStart(stage, run));
  }
  report("the command's restore, complete", figures.native);
  report("the browser's restore, usable", figures.usable);
  report("the browser's restore, complete", figures.complete);
  report("a second start, until the inbox shows", figures.starts);
  await largeFile(stage);
  assert.deepEqual(stage.faults, []);
} finally {
  await stage.close();
}
