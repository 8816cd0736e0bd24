// Has the official TypeScript SDK call every listed tool, in each profile and each
// era of the protocol. internal/dev/e2e/clients does the same with the Go SDK.
// It also has the SDK check and answer the form with which a call is approved.
//
//   node sdk-check.mjs NPM_PREFIX BINARY CALLS_JSON SCRATCH
import assert from "node:assert";
import { mkdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const [prefix, binary, callsFile, scratch] = process.argv.slice(2).map((path) => resolve(path));
const require = createRequire(`${prefix}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
const { AjvJsonSchemaValidator } = require("@modelcontextprotocol/client/validators/ajv");

const firstStateless = "2026-07-28";
const validator = new AjvJsonSchemaValidator();

async function callEveryTool(client, calls) {
  let validated = 0;
  for (const call of calls) {
    // A call can change the list: a stored script may become a tool.
    const { tools } = await client.listTools();
    for (const { name } of tools) {
      assert(calls.some(({ tool }) => tool === name), `${name} is listed and never called; add a call to ${callsFile}`);
    }
    const listed = tools.find(({ name }) => name === call.tool);
    assert(listed, `${call.tool} is not listed`);

    const result = await client.callTool({ name: call.tool, arguments: call.arguments });
    const text = result.content.map((content) => content.text ?? "").join("");
    assert(!result.isError && text.includes(call.says), `${call.tool}: want success and "${call.says}", got ${JSON.stringify(result)}`);
    // The client validates too, but only against a list that it still has in its cache.
    if (listed.outputSchema) {
      assert(result.structuredContent, `${call.tool} has a schema and gave no structured content`);
      const { valid, errorMessage } = validator.getValidator(listed.outputSchema)(result.structuredContent);
      assert(valid, `${call.tool}: ${errorMessage}`);
      validated++;
    }
  }
  return `tools called: ${new Set(calls.map(({ tool }) => tool)).size}, results validated: ${validated}`;
}

// The SDK refuses a form that is outside the specification before its handler sees it.
async function answerForms(client) {
  // Each answer has a command of its own, since a declined one is not asked about again.
  for (const [code, allow] of ["no", "yes, this time"].entries()) {
    client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { allow } }));
    const result = await client.callTool({ name: "run_command", arguments: { command: `exit ${code}` } });
    assert.match(result.content[0].text, allow === "no" ? /the user declined/ : new RegExp(`exit_code: ${code}`));
  }
  return "forms answered";
}

// check starts a server, and runs exercise with a client of it. exercise returns what to print.
async function check({ name, flags = [], capabilities = {} }, version, exercise) {
  const [workspace, home] = ["ws", "home"].map((folder) => resolve(scratch, name, version, folder));
  for (const folder of [workspace, home]) mkdirSync(folder, { recursive: true });
  const transport = new StdioClientTransport({
    command: binary,
    args: ["--workspace", workspace, "--profile", name, ...flags],
    cwd: workspace,
    env: { HOME: home, PATH: "/usr/local/bin:/usr/bin:/bin" },
    stderr: "pipe",
  });
  let log = "";
  transport.stderr.on("data", (chunk) => (log += chunk));

  const stateless = version >= firstStateless;
  const options = stateless ? { versionNegotiation: { mode: { pin: version } } } : { supportedProtocolVersions: [version] };
  const client = new Client({ name: "test", version: "1" }, { ...options, capabilities });
  // What belongs to no request, such as a frame that the client cannot read.
  const faults = [];
  client.onerror = (error) => faults.push(error);
  try {
    await client.connect(transport);
    assert.strictEqual(client.getNegotiatedProtocolVersion(), version);
    assert.strictEqual(client.getProtocolEra(), stateless ? "modern" : "legacy");
    const summary = await exercise(client);
    assert.deepStrictEqual(faults, []);
    console.log(`${name}, ${version}: ${summary}`);
  } catch (error) {
    console.error(`${name}, ${version}:`, error, `\nthe server's stderr:\n${log}`);
    process.exitCode = 1;
  } finally {
    await client.close();
  }
}

const { versions, profiles } = JSON.parse(readFileSync(callsFile, "utf8"));
for (const profile of profiles) {
  for (const version of versions) await check(profile, version, (client) => callEveryTool(client, profile.calls));
}

const firstWithElicitation = "2025-06-18";
const asking = { name: profiles[0].name, flags: ["--whitelist", "?exit"], capabilities: { elicitation: {} } };
for (const version of versions.filter((version) => version >= firstWithElicitation)) {
  await check(asking, version, answerForms);
}
