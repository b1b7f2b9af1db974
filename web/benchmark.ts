// Times the built page in Chromium beside the command: node benchmark.ts PATH_TO_UNBEND

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium, type Page } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "unbend-web-"));
const NAMES = Array.from({ length: 10 }, (_, column) => `x${column + 1}`);
const median = (times: number[]): number => times.toSorted((a, b) => a - b)[times.length >> 1] ?? Number.NaN;

function table(rows: number): string {
  const line = (_: unknown, row: number): string => {
    const values = NAMES.map(() => 1 + 9 * Math.random());
    const noise = Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
    const y = Math.exp(values.reduce((sum, x) => sum + 0.05 * x, 0.2 * noise));
    return `${[y, ...values].map((value) => value.toPrecision(7))},${"abcd"[row % 4]}`;
  };
  const path = join(folder, `${rows}.csv`);
  writeFileSync(path, `y,${NAMES},g\n${Array.from({ length: rows }, line).join("\n")}\n`);
  return path;
}

/** The milliseconds from Enter until the frame in which the scope and the `wanted` part are those of `formula`. */
async function redraw(page: Page, formula: string, wanted: "tables" | "plots"): Promise<number> {
  await page.getByRole("textbox", { name: "Formula" }).fill(formula);
  return page.evaluate(async (part) => {
    const start = performance.now();
    for (const key of ["Escape", "Enter"]) document.activeElement?.dispatchEvent(new KeyboardEvent("keydown", { key }));
    const done = part === "plots" ? "main[aria-busy=false] #pane:not(.stale) .glance svg" : "#pane:not(.stale) table";
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector(done));
    await new Promise((resolve) => setTimeout(resolve));
    const time = performance.now() - start;
    // A user looks at one model before asking for the next.
    if (part === "plots") await new Promise((resolve) => setTimeout(resolve, 700));
    return time;
  }, wanted);
}

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
});

async function opened(file: string): Promise<Page> {
  const page = await browser.newPage();
  await page.goto(new URL("dist/unbend.html", import.meta.url).href);
  await page.waitForSelector("html[data-ready]");
  const ready = await page.evaluate(() => performance.now());
  await page.locator("input[type=file]").setInputFiles(file);
  await page.waitForSelector(".data td");
  const read = (await page.evaluate(() => performance.now())) - ready;
  console.log(`ready in ${ready.toFixed(0)} ms; the table is shown ${read.toFixed(0)} ms later`);
  await page.getByRole("tab", { name: "Fit" }).click();
  return page;
}

const small = await opened(table(500));
const MODELS = [
  "y ~ x1",
  "log(y) ~ x1 + x2 + x3",
  "boxcox(y) ~ x1 * x2 + g",
  "gamma(y) ~ x1 + x2",
  "log(y) ~ x1 + variance(g)",
  "boxcox(y) ~ .",
];
const rounds: number[][] = MODELS.map(() => []);
for (let round = 0; round < 5; round++) {
  for (const [index, formula] of MODELS.entries()) rounds[index]?.push(await redraw(small, formula, "plots"));
}
for (const [index, times] of rounds.entries()) {
  console.log(`500 rows, ${MODELS[index]}: ${median(times).toFixed(0)} ms, and ${times[0]?.toFixed(0)} the first time`);
}
await small.close();

const [file, formula] = [table(1e6), `boxcox(y) ~ ${NAMES.join(" + ")}`];
const timed = (): number => {
  const start = performance.now();
  execFileSync(process.argv[2] ?? "unbend", ["fit", formula, file]);
  return performance.now() - start;
};
const command = median(Array.from({ length: 5 }, timed));
const large = await opened(file);
const started = performance.now();
const fit = await redraw(large, formula, "tables");
await large.waitForSelector(".glance svg", { timeout: 120_000 });
console.log(
  `a million rows: the fit in ${fit.toFixed(0)} ms, ${(fit / command).toFixed(1)} times the command's ${command.toFixed(0)}`,
);
console.log(`with its checks and plots: ${(performance.now() - started).toFixed(0)} ms`);
await browser.close();
rmSync(folder, { recursive: true });
