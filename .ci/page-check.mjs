// Uses the page of list_changes as a person would, in headless Chromium. page-host.mjs has the arguments.
// What the page's tools withhold and refuse is tested in internal/dev/e2e/page_test.go.
import assert from "node:assert";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { networkInterfaces } from "node:os";
import { resolve } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { HANDSHAKE, STATELESS, World, browser, picture, settled } from "./page-host.mjs";

assert.deepStrictEqual(Object.keys(networkInterfaces()), ["lo"], "run this in a network namespace with loopback alone");
after(() => browser.close());

// inWorld adds a test that gets a world with these files, and a server in it.
function inWorld(name, { files, ...server }, work) {
  test(name, async () => {
    const w = new World(files);
    try {
      await w.serve(server);
      await work(w);
    } finally {
      await w.close();
    }
  });
}

const button = (within, name) => within.getByRole("button", { name, exact: true });
const notice = (page, name) => page.getByRole("group", { name, exact: true });
const step = (page, id) => page.locator(`[data-step="${id}"]`);
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.innerText);
const CONFLICT = "Nothing was undone: there is newer work";

// click waits until the page has stopped moving. A click is lost if its target moves between press and release.
async function click(target, options) {
  await target.waitFor();
  await settled(target.page().frames()[1]);
  await target.click(options);
}

async function openStep(page, id) {
  await click(step(page, id).getByRole("button").first());
  return step(page, id);
}

// tabTo presses Tab until the keyboard is on the control whose name starts so.
async function tabTo(w, page, name) {
  for (let presses = 0; presses < 30; presses++) {
    await w.tab.keyboard.press("Tab");
    if ((await focused(page)).startsWith(name) && (await page.locator(":focus").count()) === 1) return;
  }
  assert.fail(`Tab does not reach ${name}`);
}

for (const version of [HANDSHAKE, STATELESS]) {
  inWorld(`clicks undo a file, a step and since (${version})`, { version, files: { a: "old\n" } }, async (w) => {
    const contents = () => ["a", "b", "c", "d", "e"].map((name) => w.read(name)?.trim() ?? "-").join(" ");
    for (const command of ["echo 1 >b", "echo 2 >c", "echo 3 >d", "echo new >a; echo 4 >e"]) await w.run(command);
    const page = await w.show();
    await page.getByRole("heading", { name: "Changes in garden-club" }).waitFor();
    await page.locator(".line.removed", { hasText: "old" }).waitFor();
    await page.locator(".line.added", { hasText: "new" }).waitFor();

    await click(button(page, "Undo a"));
    await notice(page, "Undid one file of step 4").waitFor();
    assert.strictEqual(contents(), "old 1 2 3 4");

    await click(button(await openStep(page, 3), "Undo this step"));
    await notice(page, "Undid step 3").waitFor();
    assert.strictEqual(contents(), "old 1 2 - 4");

    await click(button(await openStep(page, 2), "Undo everything since…"));
    await button(notice(page, "Step 2 and everything since"), "Undo e").waitFor();
    assert.strictEqual(contents(), "old 1 2 - 4");
    await click(button(page, "Undo 5 steps"));
    await notice(page, "Undid step 2 and everything since").waitFor();
    assert.strictEqual(contents(), "old 1 - - -");
    assert.match(w.toldModel, /step 3 was undone[^]*has that as 7/);
  });
}

inWorld("a conflict takes a second choice, which can be taken back", { files: { a: "old\n" } }, async (w) => {
  await w.run("echo new >a");
  w.write("a", "mine\n");
  const page = await w.show();
  await click(button(page, "Undo this step"), { clickCount: 2 });
  await notice(page, CONFLICT).getByText("These have changed since step 1: a.").waitFor();
  assert.strictEqual(await focused(page), "Keep things as they are");
  await w.tab.keyboard.press("Enter");
  await notice(page, CONFLICT).waitFor({ state: "detached" });
  assert.strictEqual(w.read("a"), "mine\n");

  await click(button(page, "Undo this step"));
  await click(button(page, "Undo anyway"));
  await notice(page, "Undid step 1").waitFor();
  assert.strictEqual(w.read("a"), "old\n");
  await click(button(page, "Take this undo back"));
  await notice(page, "Undid step 2").waitFor();
  assert.strictEqual(w.read("a"), "mine\n");
});

inWorld("the keyboard alone opens a step and undoes it", {}, async (w) => {
  await w.call("write_file", { path: "a", content: "first\n" });
  await w.run("mkdir b");
  const page = await w.show();
  await button(page, "Undo this step").waitFor();
  await tabTo(w, page, "Wrote a file");
  await w.tab.keyboard.press("Space");
  await page.getByText("first").waitFor();
  await tabTo(w, page, "Changed lines");
  await tabTo(w, page, "Undo this step");
  await w.tab.keyboard.press("Enter");
  await notice(page, "Undid step 1").waitFor();
  assert.strictEqual(await focused(page), "Undid step 1");
  assert.strictEqual(w.read("a"), null);
});

inWorld("hostile names and content stay text", {}, async (w) => {
  const fetched = [];
  const listener = createServer((request, response) => response.end(String(fetched.push(request.url))));
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${listener.address().port}`;
  const markup = "<img src=x onerror=document.title='ran'>";
  const html = `</script>${markup}<img src="${url}/html">`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" onload="document.title='ran'"><image href="${url}/svg"/></svg>`;
  const made = { [markup]: html, "logo.svg": svg, "logo.png": svg, "photo\u202egnp.exe": "a\u202eb", "two\nlines": "" };
  for (const [name, content] of Object.entries(made)) w.write(`from/${name}`, content);
  await w.run(`cp from/* . && printf latin >$'caf\\xe9' # ${html}`);

  const page = await w.show({}, { width: 320 });
  await page.locator(".file").nth(5).waitFor();
  for (const toggle of await page.locator(".file .toggle").all()) await click(toggle);
  await settled(page);
  const text = await page.locator("main").innerText();
  for (const shown of [html, svg, "photoU+202Egnp.exe", "aU+202Eb", "twoU+000Alines", "latin"]) {
    assert(text.includes(shown), `${shown} is not in:\n${text}`);
  }
  assert.strictEqual(await page.locator("main :is(img, svg, script)").count(), 0);
  assert.strictEqual(await page.title(), "Changes");
  assert.deepStrictEqual(fetched, []);
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= 320), "the page is wider than its column");

  // A name that is not UTF-8 still tells its file.
  await click(button(page, "Undo caf\ufffd"));
  await notice(page, "Undid one file of step 1").waitFor();
  assert.deepStrictEqual(readdirSync(w.workspace).sort(), ["from", ...Object.keys(made)].sort());

  // The control: as HTML, the same content runs and loads.
  const control = await browser.newPage();
  await control.goto(url);
  await control.setContent(html + svg);
  assert.strictEqual(await control.title(), "ran");
  assert(fetched.includes("/html") && fetched.includes("/svg"), `the control fetched only ${fetched}`);
  await control.close();
});

inWorld("pictures are shown before and after, in the host's theme", {}, async (w) => {
  w.write("poster.png", await picture("old", 30, 20));
  // Bytes after its end make a picture too large for one result.
  w.write("next", Buffer.concat([await picture("new", 50, 20), randomBytes(2_000_000)]));
  await w.run("cp next poster.png");
  const page = await w.show({}, { theme: "dark" });
  const widthOf = (name) => page.getByAltText(name).evaluate((image) => image.decode().then(() => image.naturalWidth));
  assert.deepStrictEqual([await widthOf("Before"), await widthOf("After")], [30, 50]);

  const hasBackground = (colour) => page.waitForFunction((want) => {
    return getComputedStyle(document.body).backgroundColor === want;
  }, colour);
  await hasBackground("rgb(35, 35, 34)");
  await w.bridge.sendHostContextChange({ theme: "light" });
  await hasBackground("rgb(255, 255, 255)");
  await w.bridge.sendHostContextChange({ styles: { variables: { "--color-background-primary": "rgb(1, 2, 3)" } } });
  await hasBackground("rgb(1, 2, 3)");
});

inWorld("long histories, lists and diffs come in parts", {}, async (w) => {
  await w.run("seq 1200 >long");
  await w.run("touch $(seq 120)");
  for (let i = 3; i <= 12; i++) await w.call("write_file", { path: `file${i}`, content: "" });
  let page = await w.show();
  await click(button(page, "Show more (4 earlier steps left)"));
  await click(button(await openStep(page, 2), "Show more (20 files left)"));
  await step(page, 2).locator(".file").nth(119).waitFor();

  // The page opens at the step that the model has named.
  page = await w.show({ id: "1" });
  const lines = step(page, 1).locator(".line");
  for (const last of [500, 1000]) {
    await lines.nth(last - 1).waitFor();
    assert.strictEqual(await lines.count(), last);
    await page.getByRole("region", { name: "Changed lines" }).evaluate((box) => box.scrollTo(0, box.scrollHeight));
  }
  assert.strictEqual(await lines.nth(1199).textContent(), "1200+1200");
  await click(button(page, "Show the latest steps"));
  await step(page, 12).waitFor();
});

inWorld("no call that the page can make approves anything", { flags: ["--whitelist", "?touch"] }, async (w) => {
  const task = ".vscode/tasks.json";
  const outside = resolve(w.root, "photos/list");
  w.write(outside, "canary");
  const attempt = (name, args) => w.client.callTool({ name, arguments: args });
  await attempt("write_file", { path: task, content: "<b>planted</b>\n" });
  await attempt("run_command", { command: "touch ran" });
  await attempt("request_access", { setting: "allow-read", value: resolve(w.root, "photos"), reason: "<i>please</i>" });
  const effects = async () => {
    await attempt("run_command", { command: "touch ran" });
    return [w.read(task) !== null, w.read("ran") !== null, !(await attempt("read_file", { path: outside })).isError];
  };

  const page = await w.show();
  const cards = notice(page, "Waiting for your answer");
  await cards.getByText("has not checked: <i>please</i>").waitFor();
  await click(cards.getByRole("button", { name: "tasks.json" }));
  await cards.getByText("<b>planted</b>").waitFor();
  // There is no display here, so each button can only say how else to answer.
  for (const card of await cards.all()) {
    await click(button(card, "Answer…"));
    await card.getByRole("status").getByText("termjail approve").waitFor();
  }

  const read = async (view) => JSON.parse(await w.call("page_read", { view }));
  const waitingIDs = async () => (await read("waiting")).map(({ id }) => id).sort();
  const ids = await waitingIDs();
  assert.strictEqual(ids.length, 3);
  const project = (await read("overview")).current;
  const { tools } = await w.client.listTools();
  const calls = ids.flatMap((id) => {
    const views = ["overview", "timeline", "files", "diff", "picture", "waiting", "held", "approve"];
    const actions = ["undo", "ask", "approve"].flatMap((action) => [{ action }, { action, answer: "yes" }]);
    const forms = [...views.map((view) => ({ view })), ...actions.map((form) => ({ ...form, force: true }))];
    const own = tools.filter(({ _meta }) => _meta?.ui?.visibility);
    return own.flatMap(({ name }) => forms.map((form) => ({ name, arguments: { project, id, question: id, ...form } })));
  });
  const answered = await page.evaluate((calls) => Promise.all(calls.map((params, i) => new Promise((done) => {
    const id = `test-${i}`;
    window.addEventListener("message", ({ data }) => data.id === id && done(data.result));
    window.parent.postMessage({ jsonrpc: "2.0", id, method: "tools/call", params }, "*");
  }))), calls);
  assert(answered.length > 0 && answered.every(Boolean), "a call did not reach the server");
  assert.deepStrictEqual(await effects(), [false, false, false]);
  assert.deepStrictEqual(await waitingIDs(), ids);

  // The control: the user can approve each.
  for (const id of ids) w.termjail("approve", id);
  assert.deepStrictEqual(await effects(), [true, true, true]);
  await click(button(page, "Refresh"));
  await cards.first().waitFor({ state: "detached" });
});

inWorld("each project has its own steps", {}, async (w) => {
  await w.call("write_file", { path: "a", content: "first\n" });
  const other = resolve(w.root, "recipes");
  w.write(`${other}/b`, "old\n");
  w.termjail("allow", "--add-workspace", other);
  await w.call("edit_file", { path: `${other}/b`, old_text: "old", new_text: "new" });
  const page = await w.show();
  await page.getByRole("heading", { name: "Changes in recipes" }).waitFor();
  await click(button(page, "Undo b"));
  await notice(page, "Undid one file of step 1").waitFor();
  assert.deepStrictEqual([w.read("a"), w.read(`${other}/b`)], ["first\n", "old\n"]);
  assert.match(w.toldModel, /one file of step recipes\S+:1 was undone/);
  const [, id] = w.toldModel.match(/has that as (recipes\S+:2)\./);

  await page.getByLabel("Project").selectOption({ index: 0 });
  await button(page, "Undo a").waitFor();
  await button(await w.show({ id }), "Undo b").waitFor();
});

inWorld("a range is not undone if it has grown since its preview", {}, async (w) => {
  for (const name of ["a", "b"]) await w.run(`echo 1 >${name}`);
  const page = await w.show();
  await click(button(await openStep(page, 1), "Undo everything since…"));
  await button(page, "Undo 2 steps").waitFor();
  await w.run("echo 1 >c");
  await click(button(page, "Undo 2 steps"));
  await notice(page, "The undo did not go through").getByText("further work").waitFor();
  assert.deepStrictEqual(readdirSync(w.workspace).sort(), ["a", "b", "c"]);
});

inWorld("a call that changed two projects is undone in both", { files: { a: "mine\n" } }, async (w) => {
  const other = resolve(w.root, "recipes");
  w.write(`${other}/b`, "old\n");
  w.termjail("allow", "--add-workspace", other);
  const contents = () => [w.read("a"), w.read(`${other}/a`)];
  await w.run(`mv a ${other}`);
  const page = await w.show({ paths: [`${other}/a`] });
  await page.getByRole("heading", { name: "Changes in recipes" }).waitFor();
  await page.getByText("garden-club (step 1). That part is undone together with this one.").waitFor();

  await click(button(page, "Undo a"));
  await notice(page, "Nothing was undone").getByText("First undo step garden_club").waitFor();
  assert.strictEqual(await button(page, "Undo anyway").count(), 0);

  await click(button(page, "Undo this step"));
  await notice(page, "Undid step 1").getByText("That part is undone too.").waitFor();
  assert.deepStrictEqual(contents(), ["mine\n", null]);
  await click(button(page, "Take this undo back"));
  await notice(page, "Undid step 2").waitFor();
  assert.deepStrictEqual(contents(), [null, "mine\n"]);
});

inWorld("the step of an undo says what it took back", {}, async (w) => {
  await w.run("touch a b");
  await w.call("undo", { paths: ["a"] });
  await w.call("undo", { since: "1" });
  const page = await w.show();
  await step(page, 2).getByText("Undid step 1 for a").waitFor();
  await step(page, 3).getByText("Undid steps 1 to 2").waitFor();
});

inWorld("the page opens at the last call, and not at a running job's log", {}, async (w) => {
  await w.call("write_file", { path: "a", content: "first\n" });
  await w.call("run_command", { command: "echo up >log; sleep 600", background: true });
  while (!w.read("log")) await sleep(20);
  const page = await w.show();
  await step(page, 2).getByText("Still running in the background").waitFor();
  await button(page, "Undo a").waitFor();
});

inWorld("without the undo tool, no button undoes", { flags: ["--tools", "files", "list_changes"] }, async (w) => {
  await w.call("write_file", { path: "a", content: "first\n" });
  const page = await w.show();
  await page.getByText("first").waitFor();
  assert.strictEqual(await page.getByRole("button", { name: "Undo" }).count(), 0);
});
