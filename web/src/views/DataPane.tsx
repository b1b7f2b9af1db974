// The table as it was read, a page at a time.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { addFile } from "../opening.ts";
import type { Preview } from "../protocol.ts";
import { preview } from "../results.ts";
import { data, reading, source, spec, toggleRow } from "../work.ts";
import { FaultNote } from "./FaultNote.tsx";
import { FileButton, Text } from "./fields.tsx";
import { Markup } from "./Markup.tsx";
import { ReadingFields } from "./ReadingFields.tsx";
import { useJob } from "./useJob.ts";

const PAGE_ROWS = 50;
const MOST_COLUMNS = 100;

const count = (number: number): string => number.toLocaleString("en");

function Table({ known }: { known: Preview }): JSX.Element {
  const wanted = useSignal(1);
  const first = Math.max(1, Math.min(wanted.value, known.rows));
  const { result, fault, retry } = useJob(source.value, "excerpt", { first, count: PAGE_ROWS });
  const [columns, dropped] = [known.columns.slice(0, MOST_COLUMNS), spec.value.options.drop_rows];
  const align = (index: number): string | undefined => (columns[index]?.kind === "number" ? "number" : undefined);
  return (
    <>
      {fault && <FaultNote fault={fault} onRetry={retry} />}
      <div class="table data">
        <table>
          <thead>
            <tr>
              <th>Row</th>
              {columns.map(({ name, summary, bars }, index) => (
                <th key={index} class={align(index)}>
                  {name}
                  <Markup html={bars} />
                  <small>{summary}</small>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {result?.map(({ row, cells }) => (
              <tr key={row} class={dropped.includes(row) ? "left-out" : undefined}>
                <th>
                  <label>
                    <input
                      type="checkbox"
                      aria-label={`Use row ${row}`}
                      checked={!dropped.includes(row)}
                      onChange={() => toggleRow(row)}
                    />{" "}
                    {row}
                  </label>
                </th>
                {cells.slice(0, MOST_COLUMNS).map((cell, index) => (
                  <td key={index} class={align(index)}>
                    {cell ?? <i class="quiet">missing</i>}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {known.rows > PAGE_ROWS && (
        <div class="line">
          <button type="button" disabled={first === 1} onClick={() => (wanted.value = first - PAGE_ROWS)}>
            Previous rows
          </button>
          <button
            type="button"
            disabled={first + PAGE_ROWS > known.rows}
            onClick={() => (wanted.value = first + PAGE_ROWS)}
          >
            Next rows
          </button>
          <Text
            label="From row"
            value={String(first)}
            onChange={(text) => (wanted.value = Number.parseInt(text.replaceAll(",", ""), 10) || 1)}
          />
        </div>
      )}
    </>
  );
}

export function DataPane(): JSX.Element {
  const known = preview.value;
  if (!data.value) {
    return (
      <>
        <p>
          A saved model holds no rows. It answers questions without them, but its checks, plots and effects need the
          data that it was fitted to.
        </p>
        <FileButton label="Add its data" onFile={(file) => addFile("data", file)} />
        <details>
          <summary>How that file is read</summary>
          <ReadingFields />
        </details>
      </>
    );
  }
  const changed = Object.keys(reading.value).length;
  return (
    <>
      {known && (
        <p>
          <strong>
            Rows: {count(known.rows)}. Columns: {count(known.columns.length)}.
          </strong>
          {known.columns.length > MOST_COLUMNS && ` The table shows the first ${MOST_COLUMNS} columns.`}
        </p>
      )}
      {known && known.notes.length > 0 && (
        <ul>
          {known.notes.map((note) => (
            <li key={note}>{note}</li>
          ))}
        </ul>
      )}
      <details>
        <summary>How the file is read{changed > 0 && ` (${changed} set)`}</summary>
        <ReadingFields />
      </details>
      {known && <Table known={known} />}
    </>
  );
}
