// The files that the work can be kept as.

import type { JSX } from "preact";
import { save, saveExport } from "../download.ts";
import type { Export } from "../protocol.ts";
import type { Shown } from "../results.ts";
import { RecipeView } from "./RecipeView.tsx";

/** Each file with the end of its name, its title and what it holds. */
const FILES: [Exclude<Export["file"], "answer">, string, string, string][] = [
  ["report", "report.html", "Report", "One page with the answer, the checks and the plots, to send or to print"],
  ["plots", "plots.zip", "Plots", "Each plot as SVG, which Word and PowerPoint take"],
  ["predictions", "predictions.csv", "Predictions", "Each row with its prediction and intervals, as CSV"],
  ["residuals", "residuals.csv", "Residuals", "Each row with its fit, residuals and influence, as CSV"],
  ["model", "model.json", "Saved model", "To open here, in the command or in Python, without the data"],
  ["results", "results.json", "All the numbers", "The report's results in full, as JSON"],
];

export function TakeAway({ own: { context, fit } }: { own: Shown }): JSX.Element {
  const { data } = context.files;
  return (
    <>
      <ul class="examples">
        {FILES.map(([file, ending, title, holds]) => (
          <li key={file}>
            <button type="button" class="card" onClick={() => saveExport(context, { file }, ending)}>
              <strong>{title}</strong> <small>{holds}</small>
            </button>
          </li>
        ))}
        {data && (
          <li>
            <button type="button" class="card" onClick={() => save(data.name, data.blob)}>
              <strong>Data</strong> <small>{data.name}, as it was opened, for the lines below</small>
            </button>
          </li>
        )}
      </ul>
      <h3>To fit this model again</h3>
      <RecipeView recipe={fit.recipe} />
    </>
  );
}
