// Building the model by clicks.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import type { Column, ColumnUse, Outline } from "../protocol.ts";
import { edit, outline, preview } from "../results.ts";
import { Text } from "./fields.tsx";
import { Markup } from "./Markup.tsx";
import { ModelOptions } from "./ModelOptions.tsx";

const MOST_LISTED = 60;

function ColumnChoice({
  column,
  use,
  hasResponse,
}: {
  column: Column;
  use: ColumnUse;
  hasResponse: boolean;
}): JSX.Element {
  const { name, role, form, forms } = use;
  const isResponse = role === "response";
  return (
    <li class={role ?? undefined}>
      <Markup html={column.bars} />
      <span class="name" title={column.summary}>
        {name}
      </span>
      <button
        type="button"
        aria-label={`${name} as the response`}
        title="The response"
        aria-pressed={isResponse}
        onClick={() => isResponse || edit({ respond: name })}
      >
        y
      </button>
      <button
        type="button"
        aria-label={`${name} as a predictor`}
        title="A predictor"
        aria-pressed={role === "predictor"}
        disabled={isResponse || !hasResponse}
        onClick={() => edit(role ? { exclude: name } : { include: name })}
      >
        x
      </button>
      {forms.length > 1 && (
        <select
          aria-label={`Scale of ${name}`}
          value={form}
          onChange={({ currentTarget }) => edit({ rescale: { column: name, form: currentTarget.value } })}
        >
          {forms.map(({ written, meaning }) => (
            <option key={written} value={written}>
              {meaning}
            </option>
          ))}
        </select>
      )}
    </li>
  );
}

function Interactions({ pairs }: Pick<Outline, "pairs">): JSX.Element {
  return (
    <details open={pairs.length <= 6}>
      <summary>Interactions</summary>
      <div class="chips">
        {pairs.map(([first, second, isOn]) => (
          <button
            key={JSON.stringify([first, second])}
            type="button"
            aria-pressed={isOn}
            onClick={() => edit({ interact: [first, second] })}
          >
            {first} × {second}
          </button>
        ))}
      </div>
    </details>
  );
}

export function ModelPanel(): JSX.Element | null {
  const [own, columns, sought] = [outline.value, preview.value?.columns ?? [], useSignal("")];
  if (!own) return null;
  const hasResponse = own.columns.some(({ role }) => role === "response");
  const matching = own.columns.filter(({ name }) => name.toLowerCase().includes(sought.value.toLowerCase()));
  const listed = matching.filter(({ role }, index) => role !== null || index < MOST_LISTED);
  const described = new Map(columns.map((column) => [column.name, column]));
  return (
    <div class="panel">
      <p class={hasResponse ? "quiet" : "prompt"}>
        {hasResponse ? (
          <>
            Press <b>x</b> for each predictor, and try other scales.
          </>
        ) : (
          <>
            Press <b>y</b> beside the response: what you want to explain or predict.
          </>
        )}
      </p>
      {own.columns.length > 15 && (
        <Text isLive label="Find a column" value={sought.value} onChange={(text) => (sought.value = text)} />
      )}
      <ul class="column-choices">
        {listed.map((use) => {
          const column = described.get(use.name);
          return column && <ColumnChoice key={use.name} column={column} use={use} hasResponse={hasResponse} />;
        })}
      </ul>
      {listed.length < matching.length && (
        <p class="quiet">Find the other {matching.length - listed.length} columns by name.</p>
      )}
      {own.pairs.length > 0 && <Interactions pairs={own.pairs} />}
      {hasResponse && <ModelOptions outline={own} />}
    </div>
  );
}
