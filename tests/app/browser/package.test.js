// The packed npm package, installed into a Vite project outside the checkout.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scene } from "../stage.js";
import { sees } from "../steps.js";
import { Phone, until } from "./phone.js";
import { freePort } from "./webdriver.js";

const ROOT = join(import.meta.dirname, "../../..");

/** What the example leaves out. It is also type-checked, with one call that must not pass. */
const MORE = `
import { connect, erase, Refusal } from "heirloom-sdk";

export async function more() {
  const asked: string[] = [];
  const askPassword = async (refusal: Refusal) => (asked.push(refusal.code) === 1 ? "wrong" : "secret words");
  const first = await connect();
  const [{ conversation: chat }] = await first.call("inbox");
  await first.queueFile({ chat, text: "" }, new File(["some bytes"], "a.txt"));
  await first.call("send", { chat, text: "after the file" });
  await first.changePassword({ next: "secret words" });
  const { messages } = await first.call("history", { chat });
  const file = await new Response(await first.fetchFile(messages.find((it) => it.file)!)).text();
  // @ts-expect-error A message needs its text.
  const refused = await first.call("send", { chat }).catch((error: Refusal) => error.code);
  first.close();
  const locked = await connect().catch((error: Refusal) => error.code);
  const second = await connect({ askPassword });
  const { name } = await second.call("whoami");
  second.close();
  await erase();
  const { account } = await (await connect()).call("standing");
  return { file, refused, locked, asked, name, account };
}
Object.assign(window, { more });
`;

scene("the package's example runs from a Vite project, as do its files, its password and its types", async (stage) => {
  const project = stage.path("project");
  const run = (program, ...args) =>
    execFileSync(program, args, { cwd: project, stdio: ["ignore", "inherit", "inherit"] });
  cpSync(join(ROOT, "examples/browser"), project, { recursive: true });
  assert.ok(readFileSync(join(project, "main.js"), "utf8").split("\n").length < 30);
  stage.file("project/more.ts", MORE);
  stage.file("project/more.html", '<!doctype html><script type="module" src="more.ts"></script>');
  const config = { optimizeDeps: { exclude: ["heirloom-sdk"] } };
  stage.file("project/vite.config.js", `export default ${JSON.stringify(config)};`);
  run(join(ROOT, "web/package/pack"));
  const packed = join(ROOT, "target/npm", readdirSync(join(ROOT, "target/npm"))[0]);
  run("npm", "install", "--ignore-scripts", "--loglevel", "error", "--no-audit", "--no-fund", packed);
  const strictly = ["--noEmit", "--strict", "--module", "preserve", "--target", "es2024"];
  run(join(ROOT, "tests/app/node_modules/.bin/tsc"), ...strictly, "more.ts");
  run("node_modules/.bin/vite", "build", "--logLevel", "warn");

  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const vite = async (command) => {
    const args = [
      join(project, "node_modules/.bin/vite"),
      command,
      project,
      "--host",
      "127.0.0.1",
      "--port",
      String(port),
    ];
    const stop = stage.spawn(process.execPath, args);
    await until(() => fetch(origin).catch(() => false));
    return stop;
  };
  await stage.serve("--allow-origin", origin);
  const phone = await Phone.start(stage, "developer");
  const stopPreview = await vite("preview");
  const page = await phone.open(`${origin}/?server=${stage.server.url}`);
  await sees(page, "Restored: The key is under the mat");

  await stopPreview();
  await vite("dev");
  await page.goto(`${origin}/more.html`);
  await page.waitForFunction(() => window.more);
  assert.deepEqual(await page.evaluate(() => window.more()), {
    file: "some bytes",
    refused: "bad_params",
    locked: "locked",
    asked: ["locked", "wrong_secret"],
    name: "ana",
    account: null,
  });
});
