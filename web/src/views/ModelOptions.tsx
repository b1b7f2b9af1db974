// The choices about rows and errors. Their labels are those that the engine's messages use.

import type { JSX } from "preact";
import { pageFault } from "../opening.ts";
import type { Outline } from "../protocol.ts";
import { edit, preview } from "../results.ts";
import { setOptions, spec } from "../work.ts";
import { Check, Select, Text } from "./fields.tsx";

const ERRORS: [string, string][] = [
  ["", "the usual"],
  ["hc3", "unequal spread (hc3)"],
  ["hac", "serial correlation (hac)"],
  ["hc2", "hc2"],
  ["hc1", "hc1, as in Stata"],
  ["hc0", "hc0"],
];
const LEVELS: [string, string][] = [
  ["0.8", "80%"],
  ["0.9", "90%"],
  ["0.95", "95%"],
  ["0.99", "99%"],
];
const LAGS: (string | [string, string])[] = [
  ["", "automatic"],
  ...Array.from({ length: 53 }, (_, lags) => String(lags)),
];

function leaveOut(text: string): void {
  const rows = text
    .split(/[\s,;]+/)
    .filter(Boolean)
    .map(Number);
  const areNumbers = rows.every((row) => Number.isSafeInteger(row) && row >= 0);
  pageFault.value = areNumbers
    ? null
    : { message: `"${text}" is not a list of row numbers`, hint: "write such as 8, 38" };
  if (areNumbers) setOptions({ drop_rows: [...new Set(rows)].sort((a, b) => a - b) });
}

export function ModelOptions({ outline }: { outline: Outline }): JSX.Element {
  const { weights, where, drop_rows, by, level, robust, lags, cluster, resistant } = spec.value.options;
  const others = outline.columns.filter(({ role }) => role !== "response").map(({ name }) => name);
  const numbers =
    preview.value?.columns.map(({ name, kind }) => (kind === "number" && others.includes(name) ? name : "")) ?? [];
  const none: [string, string] = ["", "none"];
  return (
    <>
      <details open>
        <summary>Rows</summary>
        <Text
          label="Only rows where"
          example={'such as age > 17 & site != "A"'}
          value={where ?? ""}
          onChange={(text) => setOptions({ where: text || null })}
        />
        <Text
          label="Rows left out"
          example="their numbers, such as 8, 38"
          value={drop_rows.join(", ")}
          onChange={leaveOut}
        />
        <Select
          label="Separate fits by"
          value={by ?? ""}
          choices={[none, ...others]}
          onChange={(name) => setOptions({ by: name || null })}
        />
        <Text
          label="Weights"
          example="a column, or such as 1/x^2"
          suggestions={preview.value?.written.filter((_, index) => numbers[index])}
          value={weights ?? ""}
          onChange={(text) => setOptions({ weights: text || null })}
        />
        <Select
          label="Rate per"
          value={outline.exposure ?? ""}
          choices={[none, ...numbers.filter(Boolean)]}
          onChange={(name) => edit({ exposure: name || null })}
        />
        <Check
          label="Resistant fit, which a few wild rows cannot move"
          value={resistant}
          onChange={(isOn) => setOptions({ resistant: isOn })}
        />
      </details>
      <details open>
        <summary>Errors</summary>
        <Select
          label="Spread changes with"
          value={outline.spread ?? ""}
          choices={[none, ...others]}
          onChange={(name) => edit({ spread: name || null })}
        />
        <Select
          label="Standard errors"
          value={robust ?? ""}
          choices={cluster ? [["", "clustered"], ...ERRORS.slice(1)] : ERRORS}
          onChange={(kind) => setOptions({ robust: kind || null, lags: null, cluster: null })}
        />
        {robust === "hac" && (
          <Select
            label="Lags"
            value={String(lags ?? "")}
            choices={LAGS}
            onChange={(count) => setOptions({ lags: count === "" ? null : Number(count) })}
          />
        )}
        <Select
          label="Clusters"
          value={cluster ?? ""}
          choices={[none, ...others]}
          onChange={(name) => setOptions({ cluster: name || null, robust: null, lags: null })}
        />
        <Select
          label="Confidence level"
          value={String(level)}
          choices={LEVELS}
          onChange={(share) => setOptions({ level: Number(share) })}
        />
      </details>
    </>
  );
}
