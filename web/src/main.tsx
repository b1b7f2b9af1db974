// Starts the page, and listens for what can happen anywhere on it.

import { render } from "preact";
import { wirePage } from "../../crates/unbend-report/src/page/plots.js";
import { compiled } from "./engine.ts";
import { addFile, openCells, openFiles, reporting } from "./opening.ts";
import { startFollowing, warmUp } from "./results.ts";
import { startKeeping } from "./storage.ts";
import { App } from "./views/App.tsx";
import { picked, step, workId } from "./work.ts";

const TYPED_IN = "textarea, [contenteditable], input:not([type=checkbox], [type=radio], [type=range], [type=file])";

const isTyping = (event: Event): boolean => event.target instanceof Element && event.target.closest(TYPED_IN) !== null;

function dragging(event: DragEvent): void {
  const hasFiles = event.dataTransfer?.types.includes("Files") ?? false;
  document.body.classList.toggle("dropping", hasFiles && event.type === "dragover");
  if (!hasFiles) return;
  event.preventDefault();
  if (event.type !== "drop") return;
  const dropped = [...(event.dataTransfer?.files ?? [])];
  // A form that is waiting for a file of rows takes one. Several are refused wherever they land.
  void (dropped[0] && !dropped[1] && document.querySelector(".new-rows")
    ? addFile("new", dropped[0])
    : openFiles(dropped));
}

addEventListener("dragover", dragging);
addEventListener("dragleave", dragging);
addEventListener("drop", dragging);
addEventListener("paste", (event) => {
  // A spreadsheet puts a picture of its cells beside their text, so the text comes first.
  const text = event.clipboardData?.getData("text/plain") ?? "";
  if (isTyping(event)) return;
  if (/[\r\n]/.test(text.trim())) void openCells(text);
  else void openFiles([...(event.clipboardData?.files ?? [])]);
});
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (key === "escape") picked.value = null;
  if (isTyping(event) || !(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
  event.preventDefault();
  step(key === "y" || event.shiftKey ? 1 : -1);
});

void startKeeping().then(() => {
  startFollowing();
  wirePage((row: number) => (picked.value = row));
  render(<App />, document.getElementById("app") ?? document.body);
  return reporting(async () => {
    await compiled;
    document.documentElement.dataset.ready = "";
    if (workId.peek() === null) warmUp();
  });
});
