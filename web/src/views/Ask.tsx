// Questions to the model, answered in the original units as they are typed.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { saveExport } from "../download.ts";
import type { Question } from "../protocol.ts";
import type { Shown } from "../results.ts";
import { files } from "../work.ts";
import { FaultNote } from "./FaultNote.tsx";
import { Markup } from "./Markup.tsx";
import { FORMS, setter, typed } from "./questions.tsx";
import { RecipeView } from "./RecipeView.tsx";
import { useJob } from "./useJob.ts";

function Answer({ own, question }: { own: Shown; question: Question }): JSX.Element {
  const rows = files.value.new;
  const context = useMemo(
    () => ({ ...own.context, files: { ...own.context.files, ...(rows && { new: rows }) } }),
    [own.context, rows],
  );
  const { result, fault, isCurrent, retry } = useJob(context, "answer", { question });
  return (
    <div class={isCurrent ? "answer" : "answer stale"} aria-live="polite" aria-busy={!isCurrent}>
      {fault && <FaultNote fault={fault} onRetry={retry} isElsewhere={own.context.files.data !== undefined} />}
      {result && (
        <>
          <Markup html={result.html} />
          {result.has_rows && (
            <button type="button" onClick={() => saveExport(context, { file: "answer", question }, "answers.csv")}>
              Save these rows as CSV
            </button>
          )}
          <details>
            <summary>The command and the Python for this answer</summary>
            <RecipeView recipe={result.recipe} />
          </details>
        </>
      )}
    </div>
  );
}

export function Ask({ own }: { own: Shown }): JSX.Element | null {
  const current = FORMS.find(([name]) => name === typed("form")) ?? FORMS[0];
  if (!current) return null;
  const [name, asks, form] = current;
  const { fields, question } = form(own.fit);
  return (
    <>
      <div class="chips">
        {FORMS.map(([other]) => (
          <button key={other} type="button" aria-pressed={other === name} onClick={() => setter("form")(other)}>
            {other}
          </button>
        ))}
      </div>
      <h3>{asks}</h3>
      {fields}
      {typeof question === "string" ? (
        <p class="prompt">{question}</p>
      ) : (
        <Answer key={name} own={own} question={question} />
      )}
    </>
  );
}
