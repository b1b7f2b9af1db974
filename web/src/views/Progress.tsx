// What is running, with a way to stop it.

import { useComputed, useSignal, useSignalEffect } from "@preact/signals";
import type { JSX } from "preact";
import { engine } from "../engine.ts";

/** Quicker work would only make the bar flicker. */
const DELAY_MS = 400;

export function Progress(): JSX.Element | null {
  const [isBusy, isSlow] = [useComputed(() => engine.activity.value !== null), useSignal(false)];
  useSignalEffect(() => {
    // One job follows another after a moment, which should not hide the bar.
    const wanted = isBusy.value;
    const timer = setTimeout(() => (isSlow.value = wanted), wanted ? DELAY_MS : 50);
    return () => clearTimeout(timer);
  });
  const activity = engine.activity.value;
  if (!isSlow.value || !activity) return null;
  return (
    <div class="progress">
      <span role="status">{activity.label}…</span>
      {activity.share === null ? (
        <progress key="unknown" aria-label={activity.label} />
      ) : (
        <progress aria-label={activity.label} value={activity.share} />
      )}
      <button type="button" onClick={() => engine.cancel()}>
        Cancel
      </button>
    </div>
  );
}
