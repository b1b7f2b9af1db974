// The page in a second browser, and its size.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { found, PAGE } from "./support.ts";

test("the page is small enough to mail", () => {
  assert.ok(statSync(new URL(PAGE)).size < 8e6);
});

test("Firefox fits an example, advises on it, and has it after a reload", async (context) => {
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? found("firefox-esr"),
  });
  context.after(() => browser.close());
  const page = await browser.newPage();
  const shows = (text) =>
    page.waitForFunction((wanted) => document.querySelector("main")?.textContent.includes(wanted), {}, text);
  await page.goto(PAGE);
  await page.locator(".examples button").click();
  await shows("volume = -57.988 + 4.7082·girth + 0.33925·height");
  await page.locator(".advised [data-suggestion]").click();
  await shows("linearity: ok");
  await page.reload();
  await shows("linearity: ok");
});
