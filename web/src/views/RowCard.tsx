// The row behind a point that was picked.

import type { JSX } from "preact";
import { outline, preview } from "../results.ts";
import { picked, source, spec, toggleRow } from "../work.ts";
import { useJob } from "./useJob.ts";

export function RowCard(): JSX.Element | null {
  const row = picked.value;
  const { result, isCurrent } = useJob(source.value, "excerpt", row === null ? null : { first: row, count: 1 });
  if (row === null) return null;
  const used = new Set(outline.value?.columns.filter(({ role }) => role !== null).map(({ name }) => name));
  const cells =
    preview.value?.columns.map(({ name }, index) => ({ name, cell: result?.[0]?.cells[index] ?? "missing" })) ?? [];
  return (
    <section class="row-card" aria-label={`Row ${row}`} aria-live="polite">
      <div class="line">
        <strong>Row {row}</strong>
        <button type="button" class="primary" onClick={() => toggleRow(row)}>
          {spec.value.options.drop_rows.includes(row) ? "Bring it back" : "Leave it out"}
        </button>
        <button type="button" onClick={() => (picked.value = null)}>
          Close
        </button>
      </div>
      <div class="cells">
        {isCurrent &&
          result &&
          cells.map(({ name, cell }, index) => (
            <p key={index} class={used.has(name) ? "used" : undefined}>
              <span>{name}</span> {cell}
            </p>
          ))}
      </div>
    </section>
  );
}
