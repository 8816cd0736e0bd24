// Measures the page with 1,000 steps, of which the last has a diff of 10,000 lines. page-host.mjs has the arguments.
import { World, browser } from "./page-host.mjs";

const text = (word) => Array.from({ length: 5000 }, (_, i) => `line ${i} of the ${word} text, ${"x".repeat(40)}\n`);
const w = new World({ long: text("old").join(""), next: text("new").join("") });
await w.serve();
for (let i = 1; i < 1000; i++) await w.call("write_file", { path: `folder${i % 30}/file${i}`, content: `${i}\n` });
await w.run("cp next long");
const page = await w.show();
await page.locator(".line").first().waitFor();

// time returns the milliseconds from a click on the last button with a label until a new element matches a selector.
function time(label, selector) {
  return page.evaluate(async ([label, selector]) => {
    const old = document.querySelector(selector);
    const start = performance.now();
    [...document.querySelectorAll("button")].findLast((button) => button.textContent.includes(label)).click();
    while ([old, null].includes(document.querySelector(selector))) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return Math.round(performance.now() - start);
  }, [label, selector]);
}

// report prints the median and the worst of some times. selectorFor gives the selector for each round, from 0.
async function report(what, rounds, label, selectorFor) {
  const times = [];
  for (let round = 0; round < rounds; round++) times.push(await time(label, selectorFor(round)));
  times.sort((a, b) => a - b);
  console.log(`${what}: median ${times[rounds >> 1]} ms, worst ${times.at(-1)} ms, of ${rounds}`);
}

await report("load the latest steps and 500 lines", 5, "Refresh", () => ".line");
await report("500 more lines", 19, "lines left", (round) => `.diff > div:nth-child(${round + 2})`);
await report("50 more steps", 20, "steps left", (round) => `[data-step="${992 - 50 * round}"]`);
await report("open the oldest step", 1, "Step 1 ·", () => '[data-step="1"] .line');
await report("list all that has changed since", 1, "Undo everything since", () => '[data-step="1"] .notice');
await report("undo 1,000 steps", 1, "Undo 1,000 steps", () => "#outcome .notice");
console.log(`the largest result: ${w.largestResult} bytes`);
await w.close();
await browser.close();
