// What the chosen tab shows.

import type { JSX } from "preact";
import type { Pane as PaneName } from "../protocol.ts";
import { fault, isStale, type Shown, shown } from "../results.ts";
import { choose, data, type Tab } from "../work.ts";
import { Ask } from "./Ask.tsx";
import { Compare } from "./Compare.tsx";
import { DataPane } from "./DataPane.tsx";
import { FaultNote } from "./FaultNote.tsx";
import { Markup } from "./Markup.tsx";
import { ModelPanel } from "./ModelPanel.tsx";
import { AdviceState } from "./Standing.tsx";
import { TakeAway } from "./TakeAway.tsx";
import { useJob } from "./useJob.ts";

function Drawn({ own, pane }: { own: Shown; pane: PaneName }): JSX.Element {
  const { result, fault, isCurrent, retry } = useJob(own.context, "pane", { pane });
  return (
    <div class={isCurrent ? "drawn" : "drawn stale"} aria-busy={!isCurrent}>
      {fault ? <FaultNote fault={fault} onRetry={retry} /> : <Markup html={result ?? ""} />}
    </div>
  );
}

function Result({ tab, own }: { tab: Tab; own: Shown }): JSX.Element {
  const { study } = own;
  if (tab === "ask") return <Ask own={own} />;
  if (tab === "compare") return <Compare own={own} />;
  if (tab === "keep") return <TakeAway own={own} />;
  if (tab === "advice") return <AdviceState part="full" />;
  if (!study) {
    return (
      <>
        {data.value && !fault.value && <p class="quiet">The checks and the plots are on their way.</p>}
        {tab === "fit" && <Markup html={own.fit.tables} />}
      </>
    );
  }
  if (tab === "checks" || tab === "power") return <Drawn key={tab} own={own} pane={tab} />;
  // Groups have no glance, so their plots come first.
  const parts = [<Markup key="words" html={study.words} />, <Drawn key="plots" own={own} pane="plots" />];
  return (
    <>
      <Markup name="glance" html={study.glance} />
      {study.glance ? parts : parts.toReversed()}
    </>
  );
}

export function Pane({ tab, hasModelTab }: { tab: Tab; hasModelTab: boolean }): JSX.Element {
  const [own, isResult] = [shown.value, tab !== "model" && tab !== "data"];
  return (
    <section
      id="pane"
      role="tabpanel"
      aria-labelledby={`tab-${tab}`}
      class={isResult && own && isStale.value ? "stale" : undefined}
    >
      {tab === "model" && (
        <>
          <ModelPanel />
          {own?.study && <Markup name="glance" html={own.study.glance} />}
        </>
      )}
      {tab === "data" && hasModelTab && !own && (
        <button type="button" class="primary" onClick={() => choose({ tab: "model" })}>
          Choose the columns to model
        </button>
      )}
      {tab === "data" && <DataPane />}
      {isResult &&
        (own ? (
          <Result tab={tab} own={own} />
        ) : (
          <p class="quiet">Choose a response and its predictors, or type a formula, and the result appears here.</p>
        ))}
    </section>
  );
}
