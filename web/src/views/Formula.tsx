// The formula's editor, with completion and a mark under the token at fault.

import {
  acceptCompletion,
  autocompletion,
  type CompletionContext,
  type CompletionResult,
  currentCompletions,
  snippetCompletion,
} from "@codemirror/autocomplete";
import { history, historyKeymap, standardKeymap } from "@codemirror/commands";
import { Compartment, EditorState } from "@codemirror/state";
import { Decoration, EditorView, keymap, placeholder } from "@codemirror/view";
import { effect } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { fault, preview } from "../results.ts";
import { setSpec, spec } from "../work.ts";

/** How long the typing must pause before the formula is fitted. */
const PAUSE_MS = 350;

function complete(context: CompletionContext): CompletionResult | null {
  const [known, before] = [preview.peek(), context.state.sliceDoc(0, context.pos)];
  const isQuoted = before.split("`").length % 2 === 0;
  const word = context.matchBefore(isQuoted ? /`[^`]*/ : /[\p{L}\p{M}_.][\p{L}\p{M}\p{N}_.]*/u);
  if (!known || (!word && !context.explicit)) return null;
  const columns = known.columns.map(({ summary }, index) => ({
    label: known.written[index] ?? "",
    detail: summary,
    boost: 50,
  }));
  // A snippet's braces leave the caret between the parentheses.
  const functions = known.functions.map((name) =>
    snippetCompletion(`${name}(#{})`, { label: name, displayLabel: `${name}()` }),
  );
  return { from: word?.from ?? context.pos, options: [...columns.filter(({ label }) => label !== "``"), ...functions] };
}

function underline(text: string): ReturnType<typeof Decoration.set> {
  const token = fault.peek()?.token;
  if (token?.text !== text || text === "") return Decoration.none;
  const from = Math.min(token.from, text.length - 1);
  return Decoration.set(Decoration.mark({ class: "at-fault" }).range(from, Math.max(token.to, from + 1)));
}

function mount(parent: HTMLElement): () => void {
  const marks = new Compartment();
  let [timer, typed]: [ReturnType<typeof setTimeout> | undefined, unknown] = [undefined, null];
  const commit = (): boolean => {
    clearTimeout(timer);
    // A formula that was only on the way to this one is not worth an undo.
    setSpec({ ...spec.peek(), formula: view.state.doc.toString() }, typed === spec.peek() && fault.peek() !== null);
    typed = spec.peek();
    return true;
  };
  // Half a word is no error while its completions are on show, unless it is a column's whole name.
  const afterPause = (): void => {
    const offered = currentCompletions(view.state).map(({ label }) => label);
    const before = view.state.sliceDoc(0, view.state.selection.main.head);
    if (offered.length === 0 || offered.some((label) => before.endsWith(label))) commit();
    else timer = setTimeout(afterPause, PAUSE_MS);
  };
  const view = new EditorView({
    parent,
    extensions: [
      history(),
      autocompletion({ override: [complete], icons: false }),
      keymap.of([
        { key: "Tab", run: acceptCompletion },
        { key: "Enter", run: commit, shift: commit },
        ...standardKeymap,
        ...historyKeymap,
      ]),
      placeholder("Type a formula, such as log(y) ~ x, or choose columns"),
      marks.of([]),
      EditorView.lineWrapping,
      EditorView.clipboardInputFilter.of((text) => text.replaceAll(/\s*[\r\n]\s*/g, " ")),
      EditorState.changeFilter.of(({ newDoc }) => newDoc.lines === 1),
      EditorView.contentAttributes.of({ "aria-label": "Formula", "aria-multiline": "false", enterkeyhint: "done" }),
      EditorView.domEventHandlers({ blur: () => void commit() }),
      EditorView.updateListener.of(({ docChanged }) => {
        if (!docChanged) return;
        clearTimeout(timer);
        if (view.state.doc.toString() !== spec.peek().formula) timer = setTimeout(afterPause, PAUSE_MS);
      }),
    ],
  });
  const stops = [
    effect(() => {
      const insert = spec.value.formula;
      if (insert !== view.state.doc.toString())
        view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } });
    }),
    effect(() => {
      void fault.value;
      view.dispatch({
        effects: marks.reconfigure(EditorView.decorations.compute(["doc"], ({ doc }) => underline(doc.toString()))),
      });
    }),
  ];
  return () => {
    clearTimeout(timer);
    for (const stop of stops) stop();
    view.destroy();
  };
}

export function Formula(): JSX.Element {
  const parent = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => (parent.current ? mount(parent.current) : undefined), []);
  return <div ref={parent} class="formula" />;
}
