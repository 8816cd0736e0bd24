// Takes the picture of the page that the README has. The arguments are those of page-host.mjs, and then the
// file to write.
import { World, browser } from "./page-host.mjs";

const newsletter = `# Spring newsletter

The plant swap is on Saturday 12 April, in the village hall.
Bring cuttings, seeds and spare pots.
`;

const w = new World({ "newsletter.md": newsletter, "members 2024.csv": "name\nAda\n", "members.csv": "name\nBo\n" });
await w.serve();
await w.run("mkdir archive && mv 'members 2024.csv' archive");
await w.call("write_file", { path: "rota.csv", content: "week,name\n1,Ada\n2,Bo\n" });
await w.call("edit_file", {
  path: "newsletter.md",
  old_text: "Saturday 12 April, in the village hall.\nBring cuttings, seeds and spare pots.",
  new_text: "Sunday 13 April, in the village hall.\nBring cuttings, seeds, bulbs and spare pots.",
});
await w.run("echo Cy >> members.csv");

const page = await w.show({ id: "3" }, { width: 640 });
await page.getByText("Sunday").waitFor();
// The scratch folder's name differs from run to run.
await page.locator("header p").evaluate((folder) => (folder.textContent = "/home/me/garden-club"));
await w.screenshot(process.argv[6]);
await w.close();
await browser.close();
