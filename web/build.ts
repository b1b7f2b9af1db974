// Puts the engine, its worker, the page's script and its styles into one HTML file.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { type BuildOptions, buildSync } from "esbuild";

function bundle(entry: string, options: BuildOptions = {}): string {
  const shared: BuildOptions = { entryPoints: [entry], bundle: true, minify: true, format: "iife", target: "es2024" };
  return buildSync({ ...shared, ...options, write: false }).outputFiles[0]?.text ?? "";
}

const worker = bundle("src/worker.ts");
const script = bundle("src/main.tsx", { loader: { ".csv": "text" }, define: { WORKER: JSON.stringify(worker) } });
const parts: Record<string, string> = {
  hash: createHash("sha256").update(script).digest("base64"),
  style: bundle("src/style.css"),
  engine: gzipSync(readFileSync("generated/engine_bg.wasm"), { level: 9 }).toString("base64"),
  script,
};
const page = readFileSync("src/page.html", "utf8").replaceAll(/\{\{(\w+)\}\}/g, (_, name) => parts[name] ?? "");
mkdirSync("dist", { recursive: true });
writeFileSync("dist/unbend.html", page);
console.log(`Wrote web/dist/unbend.html (${(Buffer.byteLength(page) / 1e6).toFixed(1)} MB).`);
