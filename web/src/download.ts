// Handing files to the user.

import { engine } from "./engine.ts";
import { reporting } from "./opening.ts";
import type { Context, Export } from "./protocol.ts";

export function save(name: string, blob: Blob): void {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  // Some browsers read the address only once their dialog has closed.
  setTimeout(() => URL.revokeObjectURL(link.href), 600_000);
}

/** Saves what the engine makes, under the name of the data with this `ending`. */
export function saveExport(context: Context, wanted: Export, ending: string): Promise<void> {
  const stem = (context.files.data ?? context.files.model)?.name.replace(/(\.\w+)+$/, "");
  return reporting(async () => {
    const bytes = await engine.run(context, "export", wanted);
    save(`${stem}-${ending}`, new Blob([bytes], { type: "application/octet-stream" }));
  });
}
