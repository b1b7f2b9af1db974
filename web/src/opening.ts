// Starting work from a file, from pasted cells or from an example.

import { signal } from "@preact/signals";
import { engine, Failure, faultOf } from "./engine.ts";
import type { Fault, Files, Upload } from "./protocol.ts";
import { EXAMPLE } from "./storage.ts";
import { begin, type Choices, data, EMPTY, files, reading, savedModel, source, startingWith } from "./work.ts";

/** The largest file, in megabytes. A phone ends a tab that takes much memory, without a word. */
export const LIMIT_MB = matchMedia("(pointer: coarse)").matches ? 100 : 500;

/** The last fault that belongs to no result, such as that of a file which could not be opened. */
export const pageFault = signal<Fault | null>(null);

export async function reporting(action: () => Promise<void>): Promise<void> {
  pageFault.value = null;
  await action().catch((error: unknown) => {
    pageFault.value = faultOf(error);
  });
}

async function uploadOf(file: File): Promise<Upload> {
  if (file.size > LIMIT_MB * 1e6) {
    const message = `${file.name} has ${Math.ceil(file.size / 1e6)} MB, and this page reads up to ${LIMIT_MB} MB`;
    throw new Failure({ message, hint: 'the unbend command reads files of any size: unbend advise "y ~ x" FILE' });
  }
  // A copy stays the same if the file is then saved again.
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Failure({
      message: `${file.name} could not be read`,
      hint: "choose a file, not a folder, and close it in any program that locks it",
    });
  });
  return { name: file.name, blob: new Blob([bytes]) };
}

function start(own: Files, chosen: Choices, prefix = ""): void {
  begin(`${prefix}${Date.now()}-${Math.random()}`, own, chosen);
}

/** A saved model is joined to the data that are open, if those are its own. */
async function openModel(model: Upload): Promise<void> {
  const [open, alone] = [data.peek(), { files: { model }, reading: {}, spec: EMPTY }];
  const spec = await engine.run(alone, "saved", {});
  const joined = open && { files: { model, data: open }, reading: reading.peek(), spec };
  const isOwn = joined && (await engine.run(joined, "saved", {}).catch(() => null));
  const own = isOwn ? joined : alone;
  start(own.files, startingWith(spec, "fit", own.reading));
}

export function openFiles(chosen: File[]): Promise<void> {
  return reporting(async () => {
    const [file, another] = chosen;
    if (another)
      throw new Failure({
        message: "this page opens one file at a time",
        hint: "the unbend command reads several as one table",
      });
    if (!file) return;
    const upload = await uploadOf(file);
    if (/\.json$/i.test(file.name)) await openModel(upload);
    else start({ data: upload }, startingWith(EMPTY, "data"));
  });
}

export const openCells = (text: string): Promise<void> => openFiles([new File([text], "pasted.txt")]);

export function openExample(name: string, text: string, formula: string): void {
  pageFault.value = null;
  start({ data: { name, blob: new Blob([text]) } }, startingWith({ ...EMPTY, formula }, "fit"), EXAMPLE);
}

/** Gives the work the rows to answer for, or a saved model its own data. */
export function addFile(slot: "data" | "new", file: File): Promise<void> {
  return reporting(async () => {
    const upload = await uploadOf(file);
    if (slot === "data" && savedModel.peek()) {
      await engine.run({ ...source.peek(), files: { ...source.peek().files, data: upload } }, "saved", {});
    }
    files.value = { ...files.peek(), [slot]: upload };
  });
}

export function close(): void {
  pageFault.value = null;
  begin(null, {}, startingWith(EMPTY, "data"));
}
