// The user's work: the files, and every choice that was made about them.

import { batch, computed, signal } from "@preact/signals";
import type { Context, Files, Options, Reading, Spec } from "./protocol.ts";

export const TABS = {
  model: "Model",
  data: "Data",
  fit: "Fit",
  checks: "Checks",
  power: "Power",
  advice: "Advice",
  ask: "Ask",
  compare: "Compare",
  keep: "Take away",
} as const;

export type Tab = keyof typeof TABS;

export interface Choices {
  /** What was tried, oldest first, and the place of the current state among those. */
  history: { spec: Spec; reading: Reading }[];
  place: number;
  pins: Spec[];
  tab: Tab;
  /** What was typed into the forms under Ask. */
  fields: Record<string, string>;
}

export const EMPTY: Spec = {
  formula: "",
  options: {
    weights: null,
    where: null,
    drop_rows: [],
    by: null,
    level: 0.95,
    robust: null,
    lags: null,
    cluster: null,
    resistant: false,
  },
};

const MOST_UNDONE = 200;

export const startingWith = (spec: Spec, tab: Tab, reading: Reading = {}): Choices => ({
  history: [{ spec, reading }],
  place: 0,
  pins: [],
  tab,
  fields: {},
});

/** What the work is stored under, or null while there is none. */
export const workId = signal<string | null>(null);
export const files = signal<Files>({});
export const choices = signal(startingWith(EMPTY, "data"));
/** The number of the row that is being looked at. */
export const picked = signal<number | null>(null);

export const spec = computed(() => choices.value.history[choices.value.place]?.spec ?? EMPTY);
export const reading = computed(() => choices.value.history[choices.value.place]?.reading ?? {});
export const tab = computed(() => choices.value.tab);
export const pins = computed(() => choices.value.pins);
export const data = computed(() => files.value.data);
export const savedModel = computed(() => files.value.model);

/** The files and the way of reading them, which the model does not bear on. */
export const source = computed<Context>(() => ({
  files: { ...(data.value && { data: data.value }), ...(savedModel.value && { model: savedModel.value }) },
  reading: reading.value,
  spec: EMPTY,
}));

export const isSame = (a: Spec, b: Spec): boolean =>
  a.formula === b.formula &&
  Object.entries(a.options).every(([name, value]) => String(value) === String(b.options[name as keyof Options]));

/** The options for reading that give the numbers of the rows to other rows. */
const RENUMBERING = ["sheet", "skip", "header"];

const withEveryRow = (own: Spec): Spec => ({ ...own, options: { ...own.options, drop_rows: [] } });

export function choose(changes: Partial<Choices>): void {
  const next = { ...choices.peek(), ...changes };
  if (RENUMBERING.some((name) => next.history[next.place]?.reading[name] !== reading.peek()[name])) {
    next.pins = next.pins
      .map(withEveryRow)
      .filter((pin, place, all) => all.findIndex((own) => isSame(own, pin)) === place);
  }
  choices.value = next;
}

export const isPinned = (own: Spec): boolean => pins.value.some((pin) => isSame(pin, own));

export function togglePin(own: Spec): void {
  choose({ pins: isPinned(own) ? pins.peek().filter((pin) => !isSame(pin, own)) : [...pins.peek(), own] });
}

export function begin(id: string | null, own: Files, chosen: Choices): void {
  batch(() => {
    [workId.value, files.value, choices.value, picked.value] = [id, own, chosen, null];
  });
}

function record(next: Choices["history"][number], replaces: boolean): void {
  const { history, place } = choices.peek();
  const kept = [...history.slice(0, replaces ? place : place + 1), next].slice(-MOST_UNDONE);
  choose({ history: kept, place: kept.length - 1 });
}

/** Makes `next` the model. If it `replaces` the current one, that is not kept for undoing. */
export function setSpec(next: Spec, replaces = false): void {
  if (!isSame(next, spec.peek())) record({ spec: next, reading: reading.peek() }, replaces);
}

/** Sets an option for reading the file, or clears it with an empty `value`. */
export function setReading(name: string, value: string): void {
  const [own, given] = [spec.peek(), Object.entries({ ...reading.peek(), [name]: value })];
  record(
    {
      spec: RENUMBERING.includes(name) ? withEveryRow(own) : own,
      reading: Object.fromEntries(given.filter(([, text]) => text !== "")),
    },
    false,
  );
}

export function setOptions(changes: Partial<Options>): void {
  setSpec({ ...spec.peek(), options: { ...spec.peek().options, ...changes } });
}

/** Leaves a row out, or brings it back. */
export function toggleRow(row: number): void {
  const dropped = spec.peek().options.drop_rows;
  setOptions({
    drop_rows: dropped.includes(row) ? dropped.filter((own) => own !== row) : [...dropped, row].sort((a, b) => a - b),
  });
}

export const canStep = (by: number): boolean => choices.value.history[choices.value.place + by] !== undefined;

/** Undoes a change with -1, and redoes one with 1. */
export function step(by: number): void {
  if (canStep(by)) choose({ place: choices.peek().place + by });
}
