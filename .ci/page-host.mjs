// A host with MCP Apps, for the scripts that drive termjail's page. The official SDK talks to the built binary,
// and the official app bridge talks to the page, which headless Chromium shows in a sandboxed frame.
//
// The scripts take these arguments:
//
//   NPM_PREFIX BINARY CHROMIUM SCRATCH
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const [prefix, binary, chromiumPath, scratch] = process.argv.slice(2).map((path) => resolve(path));
const require = createRequire(`${prefix}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
const { chromium } = require("playwright-core");
const apps = await import(pathToFileURL(require.resolve("@modelcontextprotocol/ext-apps/app-bridge")));

export const HANDSHAKE = "2025-11-25";
export const STATELESS = "2026-07-28";
const WAIT_MS = 60_000;
// Claude Desktop refuses a larger result.
const MAX_RESULT_BYTES = 1_000_000;
const HOST_INFO = { name: "test", version: "1" };

mkdirSync(scratch, { recursive: true });
// Site isolation would give the frame a process of its own. Chromium then learns of the frame's new size a moment
// late, and sends a click in that moment to the tab instead. The frame's sandbox does not depend on this.
const args = ["--disable-site-isolation-trials"];
export const browser = await chromium.launch({ executablePath: chromiumPath, args, env: { HOME: scratch } });

// A World is a scratch workspace and home folder, with a server and a browser tab.
export class World {
  root = mkdtempSync(`${scratch}/`);
  workspace = `${this.root}/garden-club`;
  env = { HOME: `${this.root}/home`, PATH: "/usr/local/bin:/usr/bin:/bin" };
  // faults has what the page or the bridge reported as an error, and toldModel the page's last words to the model.
  faults = [];
  toldModel = "";
  largestResult = 0;

  // files gives the workspace's first content, by path.
  constructor(files = {}) {
    for (const folder of [this.workspace, this.env.HOME]) mkdirSync(folder);
    for (const [path, content] of Object.entries(files)) this.write(path, content);
  }

  write(path, content) {
    mkdirSync(dirname(resolve(this.workspace, path)), { recursive: true });
    writeFileSync(resolve(this.workspace, path), content);
  }

  // read returns null for a missing file.
  read(path) {
    return existsSync(resolve(this.workspace, path)) ? readFileSync(resolve(this.workspace, path), "utf8") : null;
  }

  // termjail runs one of termjail's commands as the user.
  termjail(...args) {
    return execFileSync(binary, args, { cwd: this.workspace, env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  async serve({ version = HANDSHAKE, flags = [] } = {}) {
    const pinned = { versionNegotiation: { mode: { pin: version } } };
    const options = version === STATELESS ? pinned : { supportedProtocolVersions: [version] };
    const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [apps.RESOURCE_MIME_TYPE] } } };
    this.client = new Client(HOST_INFO, { ...options, capabilities });
    const args = ["--workspace", this.workspace, "--log-level", "error", ...flags];
    await this.client.connect(new StdioClientTransport({ command: binary, args, cwd: this.workspace, env: this.env }));
    assert.strictEqual(this.client.getNegotiatedProtocolVersion(), version);
  }

  // call calls a tool as the model, and returns the result's text. The call has to succeed.
  async call(name, args) {
    const result = await this.client.callTool({ name, arguments: args });
    assert(!result.isError, result.content[0].text);
    return result.content[0].text;
  }

  run(command) {
    return this.call("run_command", { command });
  }

  // show calls list_changes, and returns the frame that has its page.
  async show(args = {}, { width = 720, theme = "light" } = {}) {
    const { tools } = await this.client.listTools();
    const uri = apps.getToolUiResourceUri(tools.find(({ name }) => name === "list_changes"));
    const { contents: [resource] } = await this.client.readResource({ uri });
    assert.strictEqual(resource.mimeType, apps.RESOURCE_MIME_TYPE);
    const result = await this.client.callTool({ name: "list_changes", arguments: args });

    await this.tab?.close();
    this.tab = await browser.newPage({ viewport: { width, height: 900 } });
    this.tab.setDefaultTimeout(WAIT_MS);
    this.tab.on("pageerror", (error) => this.faults.push(error.message));
    // The browser logs each thing that the page's own security policy had to stop.
    this.tab.on("console", (message) => message.type() === "error" && this.faults.push(message.text()));
    await this.tab.setContent(`<body style="margin: 0">
      <iframe sandbox="allow-scripts" style="display: block; width: 100%; border: 0"></iframe>`);

    this.bridge = this.#newBridge(theme, tools);
    const initialized = new Promise((done) => (this.bridge.oninitialized = done));
    await this.bridge.connect(await this.#transport());
    await this.tab.locator("iframe").evaluate((frame, html) => (frame.srcdoc = html), resource.text);
    await initialized;
    await this.bridge.sendToolInput({ arguments: args });
    await this.bridge.sendToolResult(result);
    return this.tab.frames()[1];
  }

  #newBridge(theme, tools) {
    const capabilities = { serverTools: {}, updateModelContext: { text: {} } };
    const bridge = new apps.AppBridge(null, HOST_INFO, capabilities, { hostContext: { theme, locale: "en-GB" } });
    bridge.onerror = (error) => this.faults.push(error.message);
    bridge.oncalltool = async (params) => {
      assert(apps.isToolVisibilityAppOnly(tools.find(({ name }) => name === params.name)));
      const { content, isError } = await this.client.callTool(params);
      this.largestResult = Math.max(this.largestResult, Buffer.byteLength(JSON.stringify(content)));
      // Hosts have dropped the other fields.
      return { content, isError };
    };
    bridge.onupdatemodelcontext = async ({ content }) => {
      this.toldModel = content[0].text;
      return {};
    };
    bridge.onsizechange = ({ height }) => this.#inTab((px) => (document.querySelector("iframe").height = px), height);
    return bridge;
  }

  // transport carries messages between the bridge, which runs here, and the frame.
  async #transport() {
    const send = (message) => this.#inTab((data) => window.frames[0].postMessage(data, "*"), message);
    const transport = { start: async () => {}, close: async () => {}, send };
    await this.tab.exposeFunction("toBridge", (message) => transport.onmessage(message));
    await this.tab.evaluate(() => window.addEventListener("message", ({ data }) => window.toBridge(data)));
    return transport;
  }

  async #inTab(work, argument) {
    await this.tab.evaluate(work, argument).catch(() => {}); // the tab may have been closed meanwhile
  }

  // screenshot saves a picture of the whole page. The browser draws only the part of a frame that is in view.
  async screenshot(path) {
    const page = this.tab.frames()[1];
    await settled(page);
    const height = await page.evaluate(() => window.innerHeight);
    await this.tab.setViewportSize({ ...this.tab.viewportSize(), height });
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    await this.tab.screenshot({ path });
  }

  async close() {
    await this.tab?.close();
    await this.client?.close();
    assert.deepStrictEqual(this.faults, []);
    assert(this.largestResult < MAX_RESULT_BYTES, `a result had ${this.largestResult} bytes`);
  }
}

// picture returns a PNG of some HTML.
export async function picture(html, width, height) {
  const tab = await browser.newPage({ viewport: { width, height } });
  await tab.setContent(html);
  const png = await tab.screenshot();
  await tab.close();
  return png;
}

// settled waits until nothing on the page is loading, and the frame has the page's height.
export function settled(page) {
  return page.waitForFunction(() => {
    const fits = Math.abs(window.innerHeight - document.body.offsetHeight) <= 1;
    return fits && !document.body.innerText.includes("Loading…");
  });
}
