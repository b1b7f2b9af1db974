// The page's numbers are the command's.

import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  button,
  choose,
  command,
  example,
  folder,
  open,
  pasted,
  ROOT,
  saved,
  says,
  settled,
  tab,
  text,
  type,
  visiting,
} from "./support.ts";

/** The same JSON but for the last digits, which differ since a browser rounds products and sums apart. */
function assertAlike(own, other, place = "") {
  if (typeof own === "number" && typeof other === "number") {
    assert.ok(Math.abs(own - other) <= 1e-5 * Math.abs(other) + 1e-9, `${place}: ${own} is not ${other}`);
  } else if (own && other && typeof own === "object") {
    assert.deepEqual(Object.keys(own), Object.keys(other), place);
    for (const key of Object.keys(own)) assertAlike(own[key], other[key], `${place}.${key}`);
  } else {
    assert.equal(own, other, place);
  }
}

const MODELS = [
  ["trees", "boxcox(volume) ~ boxcox(girth) + log(height)"],
  ["beetles", "binomial(killed, beetles) ~ log(dose)"],
  ["ships", "negbin(incidents) ~ type + factor(period) + offset(log(months))"],
  ["cars", "sqrt(distance) ~ ns(speed, 3) + variance(log(speed))"],
  ["chicks", "log(weight) ~ day * factor(diet)", "Clusters", "--cluster", "chick"],
  ["heating", "boxcox(gas) ~ temperature", "Separate fits by", "--by", "insulation"],
  ["ozone", "log(ozone) ~ solar + wind", "Standard errors", "--robust", "hac"],
  ["mammals", "log(brain) ~ log(body)", "Resistant fit", "--resistant"],
];

for (const [name, formula, label, ...options] of MODELS) {
  visiting(`every result for ${formula} ${options.join(" ")}`, async (page) => {
    await open(page, example(name));
    await type(page, formula);
    if (label) await (options[1] ? page.getByLabel(label).selectOption(options[1]) : page.getByLabel(label).check());
    await settled(page);
    await tab(page, "Take away");
    const results = await saved(page, "All the numbers");
    assertAlike(JSON.parse(results.text), JSON.parse(command("report", formula, example(name), ...options, "--json")));
  });
}

visiting("a polynomial that needs 32 digits is recovered", async (page) => {
  const rows = Array.from({ length: 21 }, (_, index) => 100 + index).map(
    (x) => `${x},${1 + x + x ** 2 + x ** 3 + x ** 4 + x ** 5}`,
  );
  await open(page, text("quintic.csv", `x,y\n${rows.join("\n")}`));
  await type(page, "y ~ poly(x, 5)");
  await tab(page, "Take away");
  const { fit } = JSON.parse((await saved(page, "All the numbers")).text);
  assertAlike(
    fit.coefficients.map(({ estimate }) => estimate),
    Array(6).fill(1),
  );
});

visiting("each format is read", async (page) => {
  const python = join(ROOT, ".venv/bin/python");
  const script = `import gzip, pandas, pyreadstat
trees = pandas.read_csv(${JSON.stringify(example("trees"))})
trees.to_parquet("trees.parquet", compression="zstd"); trees.to_feather("trees.arrow"); trees.to_stata("trees.dta")
trees.to_excel("trees.xlsx"); trees.to_csv("trees.csv.gz"); pyreadstat.write_sav(trees, "trees.sav")`;
  writeFileSync(join(folder, "formats.py"), script);
  pasted(`'${python}' formats.py`, folder);
  for (const ending of ["parquet", "arrow", "dta", "xlsx", "csv.gz", "sav"]) {
    await open(page, join(folder, `trees.${ending}`));
    await type(page, "volume ~ girth + height");
    await tab(page, "Fit");
    await says(page, "#pane", "volume = -57.988 + 4.7082·girth + 0.33925·height");
    await button(page, "Open…").click();
  }
  await open(page, join(ROOT, "crates/unbend-io/tests/saved/write_sas.sas7bdat"));
  await says(page, "#pane", "Rows: 5.");
});

/** Checks that the answer's command and Python both print every figure that the page shows. */
async function assertReproduced(page) {
  await page.waitForSelector(".answer[aria-busy=false] td");
  const cells = await page.locator(".answer td.number").allTextContents();
  const [line, python] = await page.locator(".answer .code pre").allTextContents();
  writeFileSync(join(folder, "again.py"), python);
  const printed = pasted(`'${join(ROOT, ".venv/bin/python")}' again.py`, folder);
  assert.ok(cells.length > 1);
  for (const cell of cells) assert.ok(printed.includes(cell), `${python}\nlacks ${cell}`);
  const figures = [...pasted(line, folder).matchAll(/-?\d[\d.]*/g)].map(([figure]) => figure);
  for (const [figure] of cells.join(" ").matchAll(/-?\d[\d.]*/g))
    assert.ok(figures.includes(figure), `${line}\nlacks ${figure}`);
}

visiting("each form's answer is that of its command and its Python", async (page) => {
  const rows = readFileSync(example("heating"), "utf8")
    .replace("temperature", "outside (C)")
    .replaceAll("after", "it's, after");
  const file = join(folder, "my house.csv");
  writeFileSync(file, rows.replaceAll("it's, after", `"it's, after"`));
  await open(page, file);
  await type(page, "log(gas) ~ `outside (C)` + insulation");
  await page.getByLabel("Confidence level").selectOption("0.9");
  await tab(page, "Ask");
  const form = page.locator("#pane");
  await form.getByLabel("outside (C)").fill("0:4:2");
  await form.getByLabel("insulation").selectOption("it's, after");
  await assertReproduced(page);
  assert.equal((await saved(page, "Save these rows")).text.trim().split("\n").length, 4);

  await button(page, "Effects").click();
  await form.getByLabel("Predictor").selectOption("outside (C)");
  await form.getByLabel("Change").selectOption("plus");
  await form.getByLabel("Amount").fill("-3");
  await assertReproduced(page);
  for (const name of ["Means", "Best settings"]) {
    await button(page, name).click();
    await assertReproduced(page);
  }
  await button(page, "Calibrate").click();
  await form.getByLabel("Reading", { exact: true }).fill("4.5");
  await form.getByLabel("Readings averaged").fill("3");
  await assertReproduced(page);
});

visiting("a file of unknowns is solved, and the saved model goes to the command and comes back", async (page) => {
  const formula = "log(density) ~ poly(log(conc), 2)";
  copyFileSync(example("samples"), join(folder, "samples.csv"));
  await open(page, example("standards"));
  await type(page, formula);
  await tab(page, "Ask");
  await button(page, "Calibrate").click();
  await page.getByLabel("From", { exact: true }).selectOption("file");
  await choose(page, "Choose the file", example("samples"));
  const solved = await saved(page, "Save these rows");
  await tab(page, "Take away");
  const model = await saved(page, "Saved model");

  command(
    "predict",
    model.path,
    example("standards"),
    "--solve",
    "conc",
    "--new",
    "samples.csv",
    "--keep",
    ".",
    "-o",
    "solved.csv",
  );
  const cells = (csv) =>
    csv
      .trim()
      .split(/[,\n]/)
      .map((cell) => Number(cell) || cell);
  assertAlike(cells(solved.text), cells(readFileSync(join(folder, "solved.csv"), "utf8")));

  await button(page, "Open…").click();
  await open(page, model.path);
  await tab(page, "Ask");
  await page.getByLabel("conc").fill("2");
  await assertReproduced(page);
  await tab(page, "Data");
  await choose(page, "Add its data", text("other.csv", "conc,density\n1,2\n2,3\n3,5\n4,9\n"));
  await says(page, ".fault", "not the data that the model was fitted to");
  await choose(page, "Add its data", example("standards"));
  await says(page, ".standing", "linearity");
});
