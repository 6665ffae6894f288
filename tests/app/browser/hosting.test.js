// The two Caddyfiles of docs/self-hosting.md, as they are written there but for their addresses.

import assert from "node:assert/strict";

import { readFileSync } from "node:fs";

import { join } from "node:path";
import { APP, scene } from "../stage.js";
import { chatRow, click, message, openChat, say, sees, type } from "../steps.js";
import { Phone, until } from "./phone.js";
import { freePort } from "./webdriver.js";

const DOCS = readFileSync(join(import.meta.dirname, "../../../docs/self-hosting.md"), "utf8");
const SITES = [...DOCS.matchAll(/```caddy\n([^`]+)```/g)].map((match) => match[1]).join("\n");
/** Caddy's own authority signs the certificates, and Caddy calls and changes nothing outside its folder. */
const SETTINGS =
  "{\n admin off\n local_certs\n skip_install_trust\n auto_https disable_redirects\n default_bind 127.0.0.1\n}\n";

async function startCaddy(stage, port) {
  const sites = SITES.replaceAll(".example.org", `.localhost:${port}`)
    .replace("127.0.0.1:4646", new URL(stage.server.url).host)
    .replace("/srv/heirloom-app", APP);
  stage.spawn("caddy", ["run", "--config", stage.file("Caddyfile", SETTINGS + sites)], { HOME: stage.folder });
  const phone = await Phone.start(stage, "ana", { args: ["--ignore-certificate-errors"] });
  const probe = await phone.context.newPage();
  for (const page of [`chat.localhost:${port}/health`, `app.localhost:${port}/icon.svg`]) {
    await until(() => probe.goto(`https://${page}`).catch(() => false));
  }
  return phone;
}

async function talks(stage, page) {
  await stage.run("ben", "send", "@ana", "Through Caddy");
  await sees(chatRow(page, "ben"), "Through Caddy");
  await openChat(page, "ben");
  await say(page, "And back");
  await message(page, "And back").getByRole("img", { name: "Sent" }).waitFor();
}

scene("one host serves the app and the server through Caddy", async (stage) => {
  const port = await freePort();
  await stage.serve("--web", APP);
  await stage.with("ana", "ben");
  const phone = await startCaddy(stage, port);
  await talks(stage, await phone.restore("ana", `https://chat.localhost:${port}`));
});

scene("an app on another host reaches the server only once the server allows its origin", async (stage) => {
  const port = await freePort();
  const [app, server] = [`https://app.localhost:${port}`, `https://chat.localhost:${port}`];
  await stage.with("ana", "ben");
  const phone = await startCaddy(stage, port);
  const [{ link }] = await stage.run(
    "-",
    "admin",
    "invite",
    "--data",
    "server",
    "--app-url",
    app,
    "--public-url",
    server,
  );
  const page = await phone.open(link);
  await click(page, "Restore my account");
  assert.equal(await page.getByLabel("Server").inputValue(), server);
  await type(page, "Recovery code", stage.codes.ana);
  await click(page, "Restore");
  await sees(page.getByRole("alert"), "does not allow this app's address");

  await stage.server.stop();
  await stage.serve("--allow-origin", app);
  await click(page, "Back");
  await stage.restoreIn(page, "ana");
  await talks(stage, page);
});
