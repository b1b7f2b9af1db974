// What the page and the engine say to each other. `web/engine` has the other side of each type.

export interface Options {
  weights: string | null;
  where: string | null;
  drop_rows: number[];
  by: string | null;
  level: number;
  robust: string | null;
  lags: number | null;
  cluster: string | null;
  resistant: boolean;
}

/** A model before it is fitted. */
export interface Spec {
  formula: string;
  options: Options;
}

/** What was typed for each option for reading the file, by the command's name for it. */
export type Reading = Record<string, string>;

export interface Upload {
  name: string;
  blob: Blob;
}

/** The data, a saved model, and rows to answer for. */
export type Files = { [slot in "data" | "model" | "new"]?: Upload };

/** All that a job depends on. */
export interface Context {
  files: Files;
  reading: Reading;
  spec: Spec;
}

export interface Fault {
  message: string;
  hint?: string | null;
  token?: { text: string; from: number; to: number } | null;
  /** The reading options that it names. */
  reading?: string[];
  /** The row at fault, if leaving it out is a way out. */
  row?: number | null;
}

export interface Column {
  name: string;
  kind: "number" | "text" | "boolean" | "date" | null;
  summary: string;
  bars: string;
}

export interface Preview {
  rows: number;
  columns: Column[];
  notes: string[];
  /** Each column's name as a formula writes it. */
  written: string[];
  functions: string[];
}

export interface ColumnUse {
  name: string;
  role: "response" | "predictor" | null;
  form: string;
  forms: { written: string; meaning: string }[];
}

export interface Outline {
  columns: ColumnUse[];
  pairs: [string, string, boolean][];
  spread: string | null;
  exposure: string | null;
}

export type Edit =
  | { respond: string }
  | { include: string }
  | { exclude: string }
  | { rescale: { column: string; form: string } }
  | { interact: [string, string] }
  | { spread: string | null }
  | { exposure: string | null };

export interface Suggestion {
  verb: string;
  formula: string;
  options: string[];
}

export interface Recipe {
  command: string;
  python: string;
}

export interface Predictor {
  name: string;
  levels: string[];
  range: string | null;
  is_quantity: boolean;
  is_needed: boolean;
}

export interface Fit {
  tables: string;
  scope: string;
  predictors: Predictor[];
  factors: string[];
  recipe: Recipe;
}

export interface Study {
  verdicts: string;
  glance: string;
  words: string;
}

export type Pane = "plots" | "checks" | "power";

export type Question = { at: [string, string][] } & (
  | { verb: "predict" | "predict_rows"; total: boolean }
  | { verb: "effects"; of: string | null; plus: string | null; times: string | null; mean: boolean }
  | { verb: "means"; of: string | null; within: string | null; adjust: string }
  | { verb: "solve" | "solve_rows"; variable: string; target: string; replicates: string }
  | { verb: "best"; goal: string }
);

export type Export =
  | { file: "report" | "plots" | "results" | "model" | "residuals" | "predictions" }
  | { file: "answer"; question: Question };

type Nothing = Record<never, never>;

/** What each job takes, and what it gives. */
export interface Jobs {
  preview: [Nothing, Preview];
  excerpt: [{ first: number; count: number }, { row: number; cells: (string | null)[] }[]];
  saved: [Nothing, Spec];
  outline: [Nothing, Outline];
  edit: [{ edit: Edit }, Spec];
  follow: [Suggestion, Spec];
  fit: [Nothing, Fit];
  study: [Nothing, Study];
  pane: [{ pane: Pane }, string];
  advise: [Nothing, { brief: string; full: string }];
  compare: [{ formulas: string[] }, { html: string; scope: string }];
  answer: [{ question: Question }, { html: string; recipe: Recipe; has_rows: boolean }];
  export: [Export, Uint8Array<ArrayBuffer>];
}

export interface ToWorker {
  module: WebAssembly.Module;
  /** Its files are those that the worker does not hold yet. */
  context: Context;
  job: keyof Jobs;
  input: object;
}

/** After a fault that `is_fatal`, the worker must be replaced. */
export type FromWorker = { progress: number } | { result: unknown } | { fault: Fault; is_fatal: boolean };
