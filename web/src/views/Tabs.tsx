// The row of tabs, which the arrow keys move along.

import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { choose, data, picked, pins, TABS, type Tab } from "../work.ts";

const WITHOUT_DATA: Tab[] = ["data", "fit", "ask"];

export function Tabs({ current, hasModelTab }: { current: Tab; hasModelTab: boolean }): JSX.Element {
  const tabs = (Object.keys(TABS) as Tab[]).filter((tab) =>
    data.value ? tab !== "model" || hasModelTab : WITHOUT_DATA.includes(tab),
  );
  const onKeyDown = (event: KeyboardEvent): void => {
    const place = tabs.findIndex((tab) => document.activeElement?.id === `tab-${tab}`);
    const wanted = { ArrowLeft: place - 1, ArrowRight: (place + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    const next = wanted === undefined ? undefined : tabs.at(wanted);
    if (!next) return;
    event.preventDefault();
    choose({ tab: next });
    document.getElementById(`tab-${next}`)?.focus();
  };
  useLayoutEffect(() => {
    picked.value = null;
  }, [current]);
  return (
    <div class="tabs" role="tablist" onKeyDown={onKeyDown}>
      {tabs.map((tab) => (
        <button
          key={tab}
          id={`tab-${tab}`}
          type="button"
          role="tab"
          aria-controls="pane"
          aria-selected={tab === current}
          tabIndex={tab === current ? 0 : -1}
          onClick={() => choose({ tab })}
        >
          {TABS[tab]}
          {tab === "compare" && pins.value.length > 0 && ` (${pins.value.length})`}
        </button>
      ))}
    </div>
  );
}
