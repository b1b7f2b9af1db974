// The frame of the page.

import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { close, pageFault } from "../opening.ts";
import { isWorking, preview } from "../results.ts";
import { keeping } from "../storage.ts";
import { canStep, data, files, step, tab, workId } from "../work.ts";
import { FaultNote } from "./FaultNote.tsx";
import { ModelPanel } from "./ModelPanel.tsx";
import { Pane } from "./Pane.tsx";
import { Progress } from "./Progress.tsx";
import { RowCard } from "./RowCard.tsx";
import { Standing } from "./Standing.tsx";
import { Start } from "./Start.tsx";
import { Tabs } from "./Tabs.tsx";

// On a narrow screen the model's panel is a tab.
const narrowness = matchMedia("(max-width: 56rem)");
const isNarrow = signal(narrowness.matches);
narrowness.addEventListener("change", ({ matches }) => (isNarrow.value = matches));

function Header(): JSX.Element {
  const isOpen = workId.value !== null;
  return (
    <header>
      <h1>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <path class="bent" d="M2 14Q13 14 14 2" />
          <path d="M2 14 14 2" />
        </svg>
        unbend
      </h1>
      {isOpen && (
        <>
          <span class="file">
            {[files.value.data?.name, files.value.model?.name].filter(Boolean).join(" and ")}
            {keeping.value === "failed" && (
              <span class="warning"> This browser cannot keep the work for a reload.</span>
            )}
          </span>
          <button type="button" disabled={!canStep(-1)} onClick={() => step(-1)}>
            Undo
          </button>
          <button type="button" disabled={!canStep(1)} onClick={() => step(1)}>
            Redo
          </button>
          <button type="button" onClick={close}>
            Open…
          </button>
        </>
      )}
    </header>
  );
}

function Bench(): JSX.Element {
  const hasPanel = data.value !== undefined && preview.value !== null;
  const hasModelTab = hasPanel && isNarrow.value;
  const current = tab.value === "model" && !hasModelTab ? "fit" : tab.value;
  return (
    <div class="bench">
      {hasPanel && !isNarrow.value && (
        <aside aria-label="Model">
          <ModelPanel />
        </aside>
      )}
      <main aria-busy={isWorking.value}>
        <Standing />
        <Tabs current={current} hasModelTab={hasModelTab} />
        <Pane tab={current} hasModelTab={hasModelTab} />
      </main>
      <RowCard />
    </div>
  );
}

export function App(): JSX.Element {
  return (
    <>
      <Header />
      {workId.value === null ? <Start /> : <Bench key={workId.value} />}
      <div class="toasts">
        {pageFault.value && (
          <FaultNote fault={pageFault.value} isElsewhere>
            <button type="button" onClick={() => (pageFault.value = null)}>
              Dismiss
            </button>
          </FaultNote>
        )}
        <Progress />
      </div>
    </>
  );
}
