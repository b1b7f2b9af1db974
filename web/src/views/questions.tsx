// The form of each question, and the question that its fields make.

import type { JSX } from "preact";
import { addFile } from "../opening.ts";
import type { Fit, Predictor, Question } from "../protocol.ts";
import { choices, choose, files } from "../work.ts";
import { Check, FileButton, Select, Text } from "./fields.tsx";

export interface Form {
  fields: JSX.Element;
  /** What to ask or, as text, what is still lacking. */
  question: Question | string;
}

type Choice = string | [string, string];

export const typed = (key: string): string => choices.value.fields[key] ?? "";
export const setter =
  (key: string) =>
  (value: string): void =>
    choose({ fields: { ...choices.peek().fields, [key]: value } });

/** A field with its value. A choice that the model no longer offers gives way to the first. */
function chosen(key: string, label: string, offered: Choice[]): [string, JSX.Element] {
  const values = offered.map((own) => (typeof own === "string" ? own : own[0]));
  const value = values.includes(typed(key)) ? typed(key) : (values[0] ?? "");
  return [value, <Select key={key} label={label} value={value} choices={offered} onChange={setter(key)} />];
}

function written(key: string, label: string, example?: string): [string, JSX.Element] {
  return [
    typed(key),
    <Text key={key} isLive label={label} example={example} value={typed(key)} onChange={setter(key)} />,
  ];
}

function ticked(key: string, label: string): [boolean, JSX.Element] {
  const value = typed(key) !== "";
  return [value, <Check key={key} label={label} value={value} onChange={(isOn) => setter(key)(isOn ? "yes" : "")} />];
}

/** The values of some predictors. With a word for `blank`, a level need not be chosen. */
function point(verb: string, predictors: Predictor[], blank?: string): [[string, string][], JSX.Element] {
  const fields = predictors.map(({ name, levels, range }) => {
    const key = `${verb} at ${name}`;
    const offered: Choice[] = blank ? [["", blank], ...levels] : levels;
    return [
      name,
      ...(levels.length > 0 ? chosen(key, name, offered) : written(key, name, range ?? undefined)),
    ] as const;
  });
  const at = fields.filter(([, value]) => value !== "").map(([name, value]): [string, string] => [name, value]);
  return [
    at,
    <div key={verb} class="fields">
      {fields.map(([, , field]) => field)}
    </div>,
  ];
}

function holding(verb: string, predictors: Predictor[], blank: string): [[string, string][], JSX.Element | null] {
  const [at, fields] = point(verb, predictors, blank);
  const summary = `Hold predictors at values${at.length > 0 ? ` (${at.length} held)` : ""}`;
  return [
    at,
    predictors.length > 0 ? (
      <details key={verb}>
        <summary>{summary}</summary>
        {fields}
      </details>
    ) : null,
  ];
}

function NewRows(): JSX.Element {
  return (
    <div class="line new-rows">
      <FileButton label="Choose the file" onFile={(file) => addFile("new", file)} /> {files.value.new?.name}
    </div>
  );
}

const isFilled = (at: [string, string][], predictors: Predictor[]): boolean =>
  predictors.every(({ name, is_needed }) => !is_needed || at.some(([own]) => own === name));

function predict({ predictors }: Fit): Form {
  const [of, ofField] = chosen("predict of", "Predict for", [
    ["values", "typed values"],
    ["file", "each row of a file"],
  ]);
  const [[at, atFields], [total, totalField]] = [
    point("predict", predictors),
    ticked("total", "Add up the predictions"),
  ];
  const fields = (
    <>
      <div class="fields">
        {ofField}
        {totalField}
      </div>
      {of === "file" ? (
        <NewRows />
      ) : (
        <>
          {atFields}
          <p class="notes">Type 10:20:2 for the values from 10 to 20, in steps of 2.</p>
        </>
      )}
    </>
  );
  if (of === "file")
    return {
      fields,
      question: files.value.new
        ? { verb: "predict_rows", at: [], total }
        : "Choose a file that has a column for each predictor.",
    };
  return {
    fields,
    question: isFilled(at, predictors) ? { verb: "predict", at, total } : "Give a value for each predictor.",
  };
}

function effects({ predictors }: Fit): Form {
  const [of, ofField] = chosen("effects of", "Predictor", [
    ["", "each in turn"],
    ...predictors.map(({ name }) => name),
  ]);
  const isQuantity = predictors.some(({ name, is_quantity }) => name === of && is_quantity);
  const [change, changeField] = chosen("change", "Change", [
    ["", "a natural one"],
    ["plus", "Add"],
    ["times", "Multiply by"],
  ]);
  const [amount, amountField] = written("amount", "Amount", change === "plus" ? "such as 10" : "such as 2");
  const [centre, centreField] = chosen("centre", "Effect on", [
    ["median", "the typical response"],
    ["mean", "the mean, for totals"],
  ]);
  const [at, atFields] = holding("effects", predictors, "as observed");
  const isSized = isQuantity && change !== "";
  const [plus = null, times = null] = ["plus", "times"].map((own) => (isSized && change === own ? amount : null));
  return {
    fields: (
      <>
        <div class="fields">
          {ofField}
          {isQuantity && changeField}
          {isSized && amountField}
          {centreField}
        </div>
        {atFields}
      </>
    ),
    question:
      isSized && amount === ""
        ? "Give the amount."
        : { verb: "effects", at, of: of || null, plus, times, mean: centre === "mean" },
  };
}

function means({ predictors, factors }: Fit): Form {
  if (factors.length === 0)
    return {
      fields: <div />,
      question:
        "This compares the levels of a factor, and the model has none. Add a column of categories as a predictor.",
    };
  const [of, ofField] = chosen("means of", "Factor", factors);
  const [within, withinField] = chosen("within", "Within", [
    ["", "all the rows"],
    ...factors.filter((name) => name !== of),
  ]);
  const [adjust, adjustField] = chosen("adjust", "Allow for many pairs by", [
    ["tukey", "Tukey"],
    ["holm", "Holm"],
    ["bonferroni", "Bonferroni"],
    ["none", "nothing"],
  ]);
  const [at, atFields] = holding(
    "means",
    predictors.filter(({ levels }) => levels.length === 0),
    "averaged",
  );
  return {
    fields: (
      <>
        <div class="fields">
          {ofField}
          {factors.length > 1 && withinField}
          {adjustField}
        </div>
        {atFields}
      </>
    ),
    question: { verb: "means", at, of, within: within || null, adjust },
  };
}

function solve({ predictors }: Fit): Form {
  const quantities = predictors.filter(({ is_quantity }) => is_quantity).map(({ name }) => name);
  if (quantities.length === 0)
    return { fields: <div />, question: "This finds the value of a numeric predictor, and the model has none." };
  const [variable, variableField] = chosen("solve for", "Solve for", quantities);
  const [of, ofField] = chosen("solve of", "From", [
    ["value", "a reading that I type"],
    ["file", "each row of a file"],
  ]);
  const [[target, targetField], [count, countField]] = [
    written("target", "Reading", "a value of the response"),
    written("replicates", "Readings averaged", "1"),
  ];
  const others = predictors.filter(({ name }) => name !== variable);
  const [[at, atFields], replicates] = [point("solve", others), count || "1"];
  const fields = (
    <>
      <div class="fields">
        {variableField}
        {ofField}
        {of !== "file" && targetField}
        {countField}
      </div>
      {of === "file" ? <NewRows /> : atFields}
    </>
  );
  if (of === "file")
    return {
      fields,
      question: files.value.new
        ? { verb: "solve_rows", at: [], variable, target, replicates }
        : "Choose a file that has a column of readings, named as the response is.",
    };
  if (target === "") return { fields, question: "Give the reading." };
  return {
    fields,
    question: isFilled(at, others)
      ? { verb: "solve", at, variable, target, replicates }
      : "Give a value for each other predictor.",
  };
}

function best({ predictors }: Fit): Form {
  const [goal, goalField] = chosen("goal", "Goal", [
    ["max", "the highest response"],
    ["min", "the lowest response"],
  ]);
  const [at, atFields] = holding("best", predictors, "free");
  return {
    fields: (
      <>
        <div class="fields">{goalField}</div>
        {atFields}
      </>
    ),
    question: { verb: "best", at, goal },
  };
}

/** Each form with its name and the question that it answers. */
export const FORMS: [string, string, (fit: Fit) => Form][] = [
  ["Predict", "What response do I expect?", predict],
  ["Effects", "What does a change in a predictor go with?", effects],
  ["Means", "Which levels differ, and by how much?", means],
  ["Calibrate", "What value of a predictor gives this reading?", solve],
  ["Best settings", "Which settings give the highest or the lowest response?", best],
];
