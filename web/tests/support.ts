// Opens the built page in Chromium, and runs the command that it is compared with.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

export const ROOT = join(import.meta.dirname, "../..");
export const PAGE = new URL("../dist/unbend.html", import.meta.url).href;
export const PHONE = { viewport: { width: 375, height: 740 }, hasTouch: true, isMobile: true };
export const folder = mkdtempSync(join(tmpdir(), "unbend-web-"));
export const example = (name) => join(ROOT, "examples", `${name}.csv`);
export const found = (program) => execFileSync("which", [program], { encoding: "utf8" }).trim();

const UNBEND = process.env.UNBEND ?? join(ROOT, "target/debug/unbend");
const browser = await chromium.launch({ executablePath: found("chromium") });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

export const command = (...words) => execFileSync(UNBEND, words, { encoding: "utf8", cwd: folder, maxBuffer: 1e8 });

/** Runs a line as a user would paste it into a shell. */
export const pasted = (line, cwd) =>
  execFileSync("sh", ["-c", line], { encoding: "utf8", cwd, env: { PATH: `${dirname(UNBEND)}:${process.env.PATH}` } });

/** A test on a fresh page, which also fails if the page logs an error or asks for anything. */
export function visiting(name, body, options = {}) {
  test(name, async () => {
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
    const [page, faults] = [await context.newPage(), []];
    page.setDefaultTimeout(20_000);
    page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(String(error)));
    context.on(
      "request",
      (request) => request.url() === PAGE || request.url().startsWith("blob:") || faults.push(request.url()),
    );
    try {
      await page.goto(PAGE);
      await page.waitForSelector("html[data-ready]");
      await body(page);
    } finally {
      await context.close();
    }
    assert.deepEqual(faults, []);
  });
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const tab = (page, name) => page.getByRole("tab", { name }).click();
export const says = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
export const settled = (page) => page.waitForSelector("main[aria-busy=false]");

export async function choose(page, label, file) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, label).click()]);
  await chooser.setFiles(file);
}

export const open = (page, file) => choose(page, "Choose a file", file);
export const text = (name, content) => ({ name, mimeType: "text/plain", buffer: Buffer.from(content) });

export async function type(page, formula) {
  await page.getByRole("textbox", { name: "Formula" }).fill(formula);
  await page.keyboard.press("Escape");
  await page.keyboard.press("Enter");
  await settled(page);
}

/** Waits until the editor holds just this formula, and it has been fitted. */
export async function becomes(page, formula) {
  await page.waitForFunction((wanted) => document.querySelector(".cm-content").textContent === wanted, formula);
  await settled(page);
}

export async function saved(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name }).click()]);
  const path = join(folder, download.suggestedFilename());
  await download.saveAs(path);
  return { path, text: readFileSync(path, "utf8") };
}
