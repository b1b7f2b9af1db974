// The pinned models beside the current one.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Context, Spec } from "../protocol.ts";
import type { Shown } from "../results.ts";
import { isPinned, isSame, pins, setSpec, togglePin } from "../work.ts";
import { FaultNote } from "./FaultNote.tsx";
import { Markup } from "./Markup.tsx";
import { useJob } from "./useJob.ts";

function Card({ context, spec }: { context: Context; spec: Spec }): JSX.Element {
  const own = useMemo(() => ({ ...context, spec }), [context.files, context.reading, spec]);
  const [fit, study] = [useJob(own, "fit", {}), useJob(own, "study", {})];
  const isCurrent = isSame(spec, context.spec);
  return (
    <article class="pinned">
      <div class="line">
        <code>{spec.formula}</code>
        {isCurrent ? (
          <span class="quiet">the current model</span>
        ) : (
          <button type="button" onClick={() => setSpec(spec)}>
            Go back to it
          </button>
        )}
        <button type="button" onClick={() => togglePin(spec)}>
          {isPinned(spec) ? "Unpin" : "Pin it"}
        </button>
      </div>
      {study.fault && <FaultNote fault={study.fault} onRetry={study.retry} />}
      <div class="line scope">
        <span>{fit.result?.scope}</span>
        {study.result && <Markup html={study.result.verdicts} />}
      </div>
      {study.result && <Markup name="glance" html={study.result.glance} />}
    </article>
  );
}

export function Compare({ own: { context } }: { own: Shown }): JSX.Element {
  const specs = isPinned(context.spec) ? pins.value : [...pins.value, context.spec];
  const formulas = [...new Set(specs.map(({ formula }) => formula))];
  const { result, fault, isCurrent, retry } = useJob(context, "compare", formulas.length > 1 ? { formulas } : null);
  const haveOwnOptions = specs.some(({ options }) => !isSame({ ...context.spec, options }, context.spec));
  return (
    <>
      {specs.length < 2 && <p>Pin this model, then change it. The two will stand here side by side.</p>}
      {fault && <FaultNote fault={fault} onRetry={retry} />}
      {result && (
        <div class={isCurrent ? undefined : "stale"}>
          <Markup html={result.html} />
          <p class="quiet">
            The tables rest on {result.scope}.
            {haveOwnOptions &&
              " They fit every formula with the current model's rows and errors, since only then can the figures be compared. The plots below are each model's own."}
          </p>
        </div>
      )}
      {specs.map((spec) => (
        <Card key={JSON.stringify(spec)} context={context} spec={spec} />
      ))}
    </>
  );
}
