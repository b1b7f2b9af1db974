// The loop of trying and looking.

import assert from "node:assert/strict";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  becomes,
  button,
  example,
  folder,
  open,
  PHONE,
  saved,
  says,
  settled,
  tab,
  text,
  type,
  visiting,
} from "./support.ts";

const startMammals = (page) => page.getByRole("button", { name: "mammals.csv" }).click();

visiting("clicks and the formula follow each other", async (page) => {
  await open(page, example("trees"));
  await says(page, ".data", "10.3");
  await button(page, "volume as the response").click();
  await button(page, "girth as a predictor").click();
  await button(page, "height as a predictor").click();
  await button(page, "girth × height").click();
  await page.getByLabel("Scale of girth").selectOption("1/girth");
  await becomes(page, "volume ~ 1/girth + height + (1/girth):height");
  await says(page, "#pane", "Coefficients");

  await type(page, "LOG ~");
  await type(page, "sqrt(Height) ~ . - girth");
  assert.equal(await page.getByLabel("Scale of height").inputValue(), "sqrt(height)");
  assert.deepEqual(await page.locator(".predictor .name").allTextContents(), ["volume"]);
});

visiting("an error points at its token, and the last result stays", async (page) => {
  await startMammals(page);
  await says(page, "#pane", "brain = 91.004");
  await type(page, "brain ~ log(bodi)");
  assert.equal(await page.locator(".at-fault").textContent(), "bodi");
  await says(page, ".fault", "did you mean body?");
  await says(page, "#pane", "brain = 91.004");
  await button(page, "Undo").click();
  await becomes(page, "brain ~ body");
  assert.equal(await page.locator(".fault").count(), 0);
});

visiting("the tabs stay where they are while a slow model is fitted and checked", async (page) => {
  await startMammals(page);
  await says(page, ".advised", "Apply");
  await page.evaluate(() => {
    // A page without patience takes every model for a slow one.
    const later = setTimeout;
    globalThis.setTimeout = (job) => later(job, 0);
    const look = () => {
      if (document.querySelector(".advised")?.textContent.includes("Checking")) globalThis.hasWaited = true;
      globalThis.tops.add(Math.round(document.querySelector(".tabs").getBoundingClientRect().top));
    };
    globalThis.tops = new Set();
    new MutationObserver(look).observe(document.querySelector(".standing"), { childList: true, subtree: true });
  });
  await type(page, "log(brain) ~ log(body)");
  await page.waitForFunction(() => globalThis.hasWaited);
  await says(page, ".advised", "Leave the model");
  assert.equal(await page.evaluate(() => globalThis.tops.size), 1);
});

visiting("advice is applied and undone, and pinned models are compared", async (page) => {
  await startMammals(page);
  await button(page, "Pin").click();
  await page.locator(".advised").getByRole("button", { name: "Apply" }).click();
  await becomes(page, "log(brain) ~ log(body)");
  await says(page, ".standing", "linearity: ok");
  await tab(page, "Compare");
  await says(page, "#pane", "The lowest AIC is that of log(brain) ~ log(body).");
  await page.keyboard.press("Control+z");
  await becomes(page, "brain ~ body");
  await tab(page, "Fit");
  await page.locator(".proposal", { hasText: "Resistant fit" }).getByRole("button").click();
  await says(page, ".scope", "set aside");
});

visiting(
  "on a phone, a tap near a point picks its row, which is left out and brought back",
  async (page) => {
    await startMammals(page);
    const mark = page.locator(".glance svg.plot").first().locator('.ring[data-row="19"]');
    await mark.scrollIntoViewIfNeeded();
    const box = await mark.boundingBox();
    await page.touchscreen.tap(box.x + box.width / 2 - 14, box.y + box.height / 2 - 10);
    await says(page, ".row-card", "Asian elephant");
    await button(page, "Leave it out").tap();
    await says(page, ".scope", "61 of 62 rows, without row 19");
    await button(page, "Bring it back").tap();
    await says(page, ".scope", /^62 rows/);
    for (const name of await page.getByRole("tab").allTextContents()) {
      await tab(page, name);
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375, name);
    }
  },
  PHONE,
);

visiting("the keyboard alone completes a formula and picks a row", async (page) => {
  await open(page, text("gaps.csv", "net weight,length\n1.1,1\n3.9,2\n9.2,3\n15.8,4\n25.3,5\n36.4,6\n"));
  await says(page, "#pane", "Rows: 6.");
  await page.getByRole("textbox", { name: "Formula" }).focus();
  for (const [keys, offer] of [
    ["sq", "sqrt"],
    ["net", "net weight"],
  ]) {
    await page.keyboard.type(keys);
    await says(page, ".cm-tooltip [aria-selected]", offer);
    // The editor ignores a key that comes just as its list opens.
    await page.waitForTimeout(150);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("End");
  await page.keyboard.type(" ~ length");
  await becomes(page, "sqrt(`net weight`) ~ length");
  await page.getByRole("tab", { name: "Checks" }).press("ArrowLeft");
  await says(page, "#pane:not(.stale)", "sqrt(`net weight`) =");
  await page.waitForSelector(".glance svg");
  await settled(page);
  for (const key of ["Tab", "ArrowRight", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  await says(page, ".row-card", "Row 2");
});

visiting("a reload loses no work, and forgetting leaves nothing", async (page) => {
  await page.evaluate(() => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "dose\tyield\r\n1\t2,1\r\n2\t3,9\r\n3\t8,3\r\n4\t15,5\r\n5\t33\r\n");
    document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await page.getByLabel("Use row 5").uncheck();
  await type(page, "yield ~ dose");
  await type(page, "log(yield) ~ dose");
  await tab(page, "Ask");
  await page.locator("#pane").getByLabel("dose").fill("2.5");
  await page.waitForSelector(".answer td");
  const answer = await page.locator(".answer table").textContent();

  await page.reload();
  await says(page, ".answer table", answer);
  await says(page, ".scope", "without row 5");
  await button(page, "Undo").click();
  await becomes(page, "yield ~ dose");
  await button(page, "Open…").click();
  await button(page, "Forget pasted.txt").click();
  await page.reload();
  await says(page, "main", "Try an example");
  assert.equal(await page.evaluate("localStorage.length"), 0);
});

visiting("an error brings the reading option that mends it", async (page) => {
  await open(page, text("lab.csv", "x,y\n1,2\n2,4.1\n3,n.d.\n4,8.3\n5,9.9\n"));
  await type(page, "y ~ x");
  const field = page.locator(".fault").getByLabel("Missing values");
  await field.fill("n.d.");
  await field.press("Enter");
  await says(page, ".scope", "4 of 5 rows");
  await tab(page, "Take away");
  await says(page, ".code", 'unbend fit "y ~ x" lab.csv --na n.d.');
  await button(page, "Undo").click();
  await says(page, ".fault", "“Missing values: n.d.”");
});

visiting("text from the data stays text", async (page) => {
  const markup = "</svg></script><img src=x onerror=console.error(1)>";
  const rows = Array.from({ length: 12 }, (_, row) => `${1 + row + (row % 5)},${row % 2 ? markup : "=1+1"}`);
  await open(page, text("<img>.csv", `y,<img>\n${rows.join("\n")}`));
  await says(page, ".data", markup);
  await type(page, "y ~ `<img>`");
  for (const name of await page.getByRole("tab").allTextContents()) {
    await tab(page, name);
    assert.equal(await page.locator("img").count(), 0);
  }
  assert.match((await saved(page, /^Residuals/)).text, /,'=1\+1,/);
});

visiting("a huge file is refused, a damaged one is named, and the page goes on", async (page) => {
  const huge = join(folder, "huge.csv");
  writeFileSync(huge, "x,y\n");
  truncateSync(huge, 501e6);
  await open(page, huge);
  await says(page, ".fault", "the unbend command reads files of any size");
  await open(page, text("cut.parquet", "PAR1\x15\x00\x15 and no more"));
  await says(page, ".fault", "cut.parquet");
  await button(page, "Open…").click();
  await page.getByRole("button", { name: "trees.csv" }).click();
  await says(page, "#pane", "Coefficients");
});

visiting("a long job shows its progress, and can be cancelled", async (page) => {
  const rows = Array.from(
    { length: 20_000 },
    (_, row) => `${(row * 7919) % 101},${row % 60},${(row * 31) % 59},${row % 13}`,
  );
  await open(page, text("wide.csv", `y,a,b,x\n${rows.join("\n")}`));
  // Its 1,681 columns are all dense, so that no machine fits it before the bar shows.
  await page.getByRole("textbox", { name: "Formula" }).fill("poisson(y) ~ ns(a, 40) * ns(b, 40)");
  await says(page, ".progress", "Fitting");
  await button(page, "Cancel").click();
  await says(page, ".fault", "cancelled");
  await settled(page);
  await type(page, "y ~ x");
  await says(page, ".scope", "20,000 rows");
});

visiting("a misshapen row is shown, and is left out from its error", async (page) => {
  await open(page, text("ragged.csv", "x,y\n1,2\n2,4,1\n3,6.2\n4,8.3\n5,9.9\n"));
  await says(page, ".data", "6.2");
  await type(page, "y ~ x");
  await button(page, "Leave out row 2").click();
  await says(page, ".scope", "4 of 5 rows, without row 2");
});

visiting("an exposure is kept only on a scale where it makes a rate", async (page) => {
  await open(page, example("ships"));
  await type(page, "incidents ~ type");
  await page.getByLabel("Rate per").selectOption("months");
  await becomes(page, "poisson(incidents) ~ type + offset(log(months))");
  await page.getByLabel("Scale of incidents").selectOption("sqrt(incidents)");
  await becomes(page, "sqrt(incidents) ~ type");
});
