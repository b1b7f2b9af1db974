// What stays above every tab: the formula, the rows that it rests on, its verdicts and the advice.

import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { adviser } from "../engine.ts";
import { advice, fault, isStale, previewFault, retry, seekAdvice, shown } from "../results.ts";
import { data, isPinned, setOptions, spec, togglePin, toggleRow } from "../work.ts";
import { FaultNote } from "./FaultNote.tsx";
import { Formula } from "./Formula.tsx";
import { Markup } from "./Markup.tsx";

const MOST_CHIPS = 6;

function Pin(): JSX.Element {
  const isKept = isPinned(spec.value);
  return (
    <button
      type="button"
      aria-pressed={isKept}
      disabled={isStale.value && !isKept}
      title="Keep this model, to compare it with others"
      onClick={() => togglePin(spec.value)}
    >
      {isKept ? "Pinned" : "Pin"}
    </button>
  );
}

function LeftOut(): JSX.Element {
  const rows = spec.value.options.drop_rows;
  return (
    <>
      {rows.slice(0, MOST_CHIPS).map((row) => (
        <button key={row} type="button" class="small" onClick={() => toggleRow(row)}>
          Bring back row {row}
        </button>
      ))}
      {rows.length > 1 && (
        <button type="button" class="small" onClick={() => setOptions({ drop_rows: [] })}>
          Bring back all
        </button>
      )}
    </>
  );
}

export function AdviceState({ part }: { part: "brief" | "full" }): JSX.Element {
  const own = advice.value;
  if (own === null)
    return (
      <button type="button" disabled={isStale.value} onClick={seekAdvice}>
        Search for a better model
      </button>
    );
  if (own === "searching") {
    return (
      <span class="quiet">
        Searching…{" "}
        <button type="button" class="small" onClick={() => adviser.cancel()}>
          Cancel the search
        </button>
      </span>
    );
  }
  if (own.fault)
    return part === "full" ? (
      <FaultNote fault={own.fault} onRetry={seekAdvice} />
    ) : (
      <span class="quiet">None: {own.fault.message}</span>
    );
  return <Markup html={own.result?.[part] ?? ""} />;
}

export function Standing(): JSX.Element {
  const [own, trouble] = [shown.value, previewFault.value ?? fault.value];
  // The verdicts and the advice keep their room while they are awaited, or the tabs would move from under the pointer.
  const section = useRef<HTMLElement>(null);
  const isAwaited = data.value !== undefined && spec.value.formula.trim() !== "" && !own?.study && !trouble;
  return (
    <section
      ref={section}
      class="standing"
      style={{ minHeight: `${isAwaited ? (section.current?.offsetHeight ?? 0) : 0}px` }}
      aria-label="The model and its standing"
    >
      <div class="line">
        {data.value ? (
          <>
            <Formula />
            <Pin />
          </>
        ) : (
          <code class="formula saved">{spec.value.formula}</code>
        )}
      </div>
      {trouble && <FaultNote fault={trouble} onRetry={retry} />}
      <div class="line scope">
        {own && trouble && isStale.value && (
          <span>
            Still showing <code>{own.context.spec.formula}</code>:
          </span>
        )}
        {own && <span>{own.fit.scope}</span>}
        {data.value && <LeftOut />}
        {own?.study && <Markup html={own.study.verdicts} />}
      </div>
      {(own?.study || isAwaited) && (
        <div class="line advised">
          <strong>Advice</strong>
          {isAwaited ? <span class="quiet">Checking the model…</span> : <AdviceState part="brief" />}
        </div>
      )}
    </section>
  );
}
