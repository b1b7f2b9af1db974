// What the chosen tab shows.

import type { JSX } from "preact";
import { fault, isStale, type Shown, shown } from "../results.ts";
import { choose, data, type Tab } from "../work.ts";
import { Ask } from "./Ask.tsx";
import { Compare } from "./Compare.tsx";
import { DataPane } from "./DataPane.tsx";
import { Markup } from "./Markup.tsx";
import { ModelPanel } from "./ModelPanel.tsx";
import { AdviceState } from "./Standing.tsx";
import { TakeAway } from "./TakeAway.tsx";

function Result({ tab, own }: { tab: Tab; own: Shown }): JSX.Element {
  const { panes } = own;
  if (tab === "ask") return <Ask own={own} />;
  if (tab === "compare") return <Compare own={own} />;
  if (tab === "keep") return <TakeAway own={own} />;
  if (tab === "advice") return <AdviceState part="full" />;
  if (!panes) {
    return (
      <>
        {data.value && !fault.value && <p class="quiet">The checks and the plots are on their way.</p>}
        {tab === "fit" && <Markup html={own.fit.tables} />}
      </>
    );
  }
  if (tab === "checks") return <Markup key={tab} html={panes.checks} />;
  if (tab === "power")
    return panes.power ? <Markup key={tab} html={panes.power} /> : <p>This response has no power to estimate.</p>;
  return (
    <>
      <Markup name="glance" html={panes.glance} />
      <Markup html={panes.fit} />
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
          {own?.panes && <Markup name="glance" html={own.panes.glance} />}
        </>
      )}
      {tab === "data" && hasModelTab && !own && (
  <button type="button" class="primary" onClick={() => choose({ tab: "model" })}>Choose the columns to model</button>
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
