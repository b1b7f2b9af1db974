// The first screen: the ways to bring data.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { EXAMPLES } from "../examples.ts";
import { LIMIT_MB, openCells, openExample, openFiles, reporting } from "../opening.ts";
import { forget, recent, resume } from "../storage.ts";
import { FileButton } from "./fields.tsx";

function Recent(): JSX.Element {
  return (
    <section>
      <h2>Recent work</h2>
      <p class="quiet">
        This browser keeps a copy of it, with the data. On a shared computer, forget it when you are done.
      </p>
      <ul class="recent">
        {recent.value.map((kept) => (
          <li key={kept.id}>
            <button type="button" class="card" onClick={() => reporting(() => resume(kept))}>
              <strong>{kept.name}</strong> <code>{kept.choices.history[kept.choices.place]?.spec.formula}</code>
            </button>
            <button type="button" aria-label={`Forget ${kept.name}`} onClick={() => forget(kept.id)}>
              Forget
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}

export function Start(): JSX.Element {
  const cells = useSignal("");
  return (
    <main class="start">
      <p class="pitch">
        When a straight line fits badly, find the scales on which it holds, and get answers in the original units.
      </p>
      <p class="quiet">Everything runs in this page. Your data never leave this device.</p>
      <div class="ways">
        <section class="way">
          <h2>Open a file</h2>
          <FileButton primary label="Choose a file" onFile={(file) => openFiles([file])} />
          <p class="quiet">
            Or drop it on the page: CSV or other text, Excel, OpenDocument, Parquet, Arrow, Stata, SPSS, SAS, or a saved
            model. Up to {LIMIT_MB} MB.
          </p>
        </section>
        <section class="way">
          <h2>Paste from a spreadsheet</h2>
          <textarea
            aria-label="Cells from a spreadsheet"
            placeholder="Copy the cells with their headings, and paste them here"
            spellcheck={false}
            wrap="off"
            onInput={({ currentTarget }) => (cells.value = currentTarget.value)}
            onPaste={(event) => {
              if (cells.value !== "") return;
              event.preventDefault();
              void openCells(event.clipboardData?.getData("text/plain") ?? "");
            }}
          />
          {cells.value !== "" && (
            <button type="button" onClick={() => openCells(cells.value)}>
              Use these cells
            </button>
          )}
        </section>
      </div>
      {recent.value.length > 0 && <Recent />}
      <section>
        <h2>Try an example</h2>
        <ul class="examples">
          {EXAMPLES.map(({ name, text, formula, question, credit }) => (
            <li key={name}>
              <button type="button" class="card" onClick={() => openExample(`${name}.csv`, text, formula)}>
                <strong>{question}</strong>{" "}
                <small>
                  {name}.csv, from {credit}
                </small>
              </button>
            </li>
          ))}
        </ul>
      </section>
    </main>
  );
}
