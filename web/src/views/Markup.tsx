// HTML from the engine, which has escaped all the text in it.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { marksOf, nameRow, wirePlots, withRowNumbers } from "../../../crates/unbend-report/src/page/plots.js";
import { follow } from "../results.ts";
import { picked } from "../work.ts";

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

/** The arrow keys go from point to point across a plot, and Enter picks one. */
function walk(plot: SVGElement, event: KeyboardEvent): void {
  // An unusual row has a ring as well as a point, and is one stop.
  const rows = new Map<unknown, SVGElement>(marksOf(plot).map((mark: SVGElement) => [mark.dataset.row, mark]));
  const placed = [...rows.values()].map((mark) => ({ mark, x: mark.getBoundingClientRect().x }));
  const marks: SVGElement[] = placed.sort((a, b) => a.x - b.x).map(({ mark }) => mark);
  const [place, by] = [marks.findIndex((mark) => mark.classList.contains("near")), STEPS[event.key]];
  if (by !== undefined) {
    event.preventDefault();
    nameRow(marks.at(place < 0 ? Math.min(by, 0) : (place + by) % marks.length));
  } else if (event.key === "Enter" && place >= 0) {
    picked.value = Number(marks[place]?.dataset.row);
  }
}

function wire(root: HTMLElement): void {
  wirePlots(root);
  for (const plot of root.querySelectorAll<SVGElement>("svg.plot:not(.surface):has(.dots, .ring)")) {
    plot.tabIndex = 0;
    plot.addEventListener("keydown", (event) => walk(plot, event));
    plot.addEventListener("blur", () => nameRow(null));
  }
  for (const button of root.querySelectorAll<HTMLElement>("[data-suggestion]")) {
    button.addEventListener("click", () => {
      // The button is about to go, and the keyboard's place would go with it.
      document.querySelector<HTMLElement>("[role=tab][aria-selected=true]")?.focus({ preventScroll: true });
      follow(JSON.parse(button.dataset.suggestion ?? ""));
    });
  }
}

export function Markup({ html, name }: { html: string; name?: string }): JSX.Element {
  const [root, row] = [useRef<HTMLDivElement>(null), picked.value];
  useLayoutEffect(() => {
    if (!root.current) return;
    root.current.innerHTML = withRowNumbers(html);
    wire(root.current);
    return () => nameRow(null);
  }, [html]);
  useLayoutEffect(() => {
    const marks = root.current?.querySelectorAll<SVGElement>(`.picked, [data-row="${row}"]`) ?? [];
    for (const mark of marks) mark.classList.toggle("picked", mark.dataset.row === String(row));
  }, [html, row]);
  return <div ref={root} class={name} />;
}
