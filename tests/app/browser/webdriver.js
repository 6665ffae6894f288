// Drives a browser that Playwright cannot, through WebDriver: just enough to click, type and read.

import { once } from "node:events";
import { createServer } from "node:net";
import { until } from "./phone.js";

const ELEMENT = "element-6066-11e4-a52e-4f735466cecf";

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export class WebDriver {
  /** @param capabilities What to ask of the driver, which `program` starts on a port. */
  static async start(stage, program, capabilities) {
    const port = await freePort();
    stage.spawn(program, [`--port=${port}`], { HOME: stage.folder, TMPDIR: stage.folder });
    const driver = new WebDriver();
    driver.address = `http://127.0.0.1:${port}`;
    await until(() => fetch(`${driver.address}/status`).catch(() => false));
    const { sessionId } = await driver.send("session", { capabilities: { alwaysMatch: capabilities } });
    driver.address += `/session/${sessionId}`;
    return driver;
  }

  async send(path, body = {}) {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(`${this.address}/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${path}: ${value.message}`);
    return value;
  }

  quit = () => fetch(this.address, { method: "DELETE" });
  goto = (url) => this.send("url", { url });
  run = (script) => this.send("execute/sync", { script, args: [] });

  /** Waits until an element at this XPath takes the command. */
  #act(path, command, body) {
    return until(async () => {
      try {
        const element = await this.send("element", { using: "xpath", value: path });
        await this.send(`element/${element[ELEMENT]}/${command}`, body);
        return true;
      } catch {
        return false;
      }
    });
  }

  click(name) {
    const named = `button[normalize-space()="${name}" or starts-with(@aria-label, "${name}") or .//*[.="${name}"]]`;
    return this.#act(`(//${named})[last()]`, "click");
  }

  type(label, text) {
    const path = `//*[self::input or self::textarea][@aria-label="${label}" or @id=//label[.="${label}"]/@for]`;
    return this.#act(path, "value", { text });
  }

  async sees(text) {
    const shown = () => this.run("return document.body.innerText");
    await until(async () => (await shown()).includes(text)).catch(async () => {
      throw new Error(`“${text}” is not in: ${await shown()}`);
    });
  }
}
