// What the engine makes of the work. Each result follows the choices by itself.

import { batch, effect, signal } from "@preact/signals";
import { adviser, CANCELLED, engine, faultOf } from "./engine.ts";
import { EXAMPLES, type Example } from "./examples.ts";
import type { Context, Edit, Fault, Fit, Jobs, Outline, Preview, Study, Suggestion } from "./protocol.ts";
import { choose, data, EMPTY, setSpec, source, spec, tab, workId } from "./work.ts";

/** A slower model shows its tables before its plots. */
const PATIENCE_MS = 250;
/** The advice for more cells than this waits until it is asked for. */
const CELLS_ADVISED = 200_000;

/** The last model that could be fitted. Its study is null until it is made, and for a saved model without its data. */
export interface Shown {
  context: Context;
  fit: Fit;
  study: Study | null;
}

export const preview = signal<Preview | null>(null);
export const previewFault = signal<Fault | null>(null);
/** That of the last formula that could be read. */
export const outline = signal<Outline | null>(null);
export const shown = signal<Shown | null>(null);
export const fault = signal<Fault | null>(null);
export const advice = signal<{ result?: Jobs["advise"][1]; fault?: Fault } | "searching" | null>(null);

/** Whether the chosen model has failed or is slow to come, so that another is shown. */
export const isStale = signal(false);

/** Whether the chosen model has yet to be drawn or refused. */
export const isWorking = signal(false);

/** Counting either of these up runs its job again. */
const [readings, fittings] = [signal(0), signal(0)];
let modelling = new AbortController();
let outlined = "";
let hadNoModel = false;
let changes: Promise<void> = Promise.resolve();

/** Runs again whatever was cancelled. */
export function retry(): void {
  if (previewFault.peek()) readings.value += 1;
  fittings.value += 1;
}

export async function seekAdvice(): Promise<void> {
  const [context, unwanted] = [shown.peek()?.context, modelling.signal];
  if (!context) return;
  advice.value = "searching";
  const found = await adviser.run(context, "advise", {}, unwanted).then(
    (result) => ({ result }),
    (error: unknown) => ({ fault: faultOf(error) }),
  );
  if (!unwanted.aborted) advice.value = found;
}

function show(next: Shown): void {
  batch(() => {
    if (shown.peek()?.context !== next.context) advice.value = null;
    [shown.value, fault.value] = [next, null];
    // The first model takes the place of the table.
    if (hadNoModel && tab.peek() === "data") choose({ tab: "fit" });
    hadNoModel = false;
  });
}

/** Quick work changes the page once, at its end, since each redraw on the way would hold it up. */
async function model(context: Context, unwanted: AbortSignal): Promise<void> {
  const found: { outline?: Outline; fit?: Fit; study?: Study } = {};
  let isPatient = true;
  const publish = (): void =>
    batch(() => {
      if (unwanted.aborted) return;
      if (found.outline) outline.value = found.outline;
      if (found.fit) show({ context, fit: found.fit, study: found.study ?? null });
      isStale.value = !found.fit;
    });
  const timer = setTimeout(() => {
    isPatient = false;
    publish();
  }, PATIENCE_MS);
  hadNoModel ||= context.spec.formula === "";
  try {
    if (context.files.data) {
      found.outline = await engine.run(context, "outline", {}, unwanted);
      outlined = context.spec.formula;
    }
    if (context.spec.formula.trim() === "") {
      [shown.value, fault.value, advice.value] = [null, null, null];
      return;
    }
    if (!isPatient) publish();
    found.fit = await engine.run(context, "fit", {}, unwanted);
    if (!context.files.data) return;
    if (!isPatient) publish();
    found.study = await engine.run(context, "study", {}, unwanted);
  } finally {
    clearTimeout(timer);
    publish();
  }
  if ((preview.peek()?.rows ?? Infinity) * (found.fit.predictors.length + 1) <= CELLS_ADVISED) {
    advice.value = "searching";
    // The search would compete with the drawing for the processor.
    setTimeout(() => unwanted.aborted || seekAdvice(), PATIENCE_MS);
  }
}

/** Starts `job`, and gives the way to stop it. Once it is stopped, its failure is of no interest. */
function launch(job: (unwanted: AbortSignal) => Promise<void>, onFault: (own: Fault) => void): AbortController {
  const stopping = new AbortController();
  job(stopping.signal).catch((error: unknown) => stopping.signal.aborted || onFault(faultOf(error)));
  return stopping;
}

function fail(own: Fault): void {
  [fault.value, isWorking.value] = [own, false];
  if (advice.peek() === "searching") advice.value = null;
}

export function startFollowing(): void {
  effect(() => {
    void [workId.value, data.value];
    for (const result of [outline, shown, fault, advice, preview]) result.value = null;
    [outlined, hadNoModel] = ["", false];
  });
  effect(() => {
    const context = source.value;
    void readings.value;
    previewFault.value = null;
    if (!context.files.data) return;
    const stopping = launch(
      async (unwanted) => {
        preview.value = await engine.run(context, "preview", {}, unwanted);
      },
      (own) => {
        [preview.value, previewFault.value] = [null, own];
      },
    );
    return () => stopping.abort();
  });
  effect(() => {
    const context = { ...source.value, spec: spec.value };
    void fittings.value;
    if (workId.value === null) return;
    isWorking.value = true;
    modelling = launch(async (unwanted) => {
      await model(context, unwanted);
      isWorking.value = false;
    }, fail);
    return () => modelling.abort();
  });
}

/** Has the engine make the next model. Quick clicks take their turns, so that each builds on the last. */
function change(next: () => Promise<Jobs["edit"][1]>): void {
  changes = changes.then(async () => {
    const before = spec.peek();
    modelling.abort();
    isWorking.value = true;
    try {
      setSpec(await next());
      if (spec.peek() === before) retry();
    } catch (error) {
      fail(faultOf(error));
    }
  });
}

export function edit(wanted: Edit): void {
  change(() => {
    // The choices on show are those of the last formula that could be read.
    const own = { ...source.peek(), spec: spec.peek() };
    const fallback = { ...own, spec: { ...own.spec, formula: outlined } };
    return engine.run(own, "edit", { edit: wanted }).catch((error: unknown) => {
      if (faultOf(error) === CANCELLED) throw error;
      return engine.run(fallback, "edit", { edit: wanted });
    });
  });
}

export function follow(suggestion: Suggestion): void {
  const context = shown.peek()?.context;
  if (suggestion.verb === "advise") choose({ tab: "advice" });
  else if (["residuals", "report"].includes(suggestion.verb)) choose({ tab: "checks" });
  else if (context) change(() => engine.run(context, "follow", suggestion));
}

/** A browser compiles each part of the engine when it first runs. That can happen while the user looks for a file. */
export function warmUp(): void {
  const [{ name, text, formula }] = EXAMPLES as [Example];
  const context = { files: { data: { name, blob: new Blob([text]) } }, reading: {}, spec: { ...EMPTY, formula } };
  for (const job of ["preview", "study"] as const) engine.run(context, job, {}).catch(() => {});
}
