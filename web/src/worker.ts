// Runs the engine away from the page, one job at a time.

import { Engine, initSync } from "../generated/engine.js";
import type { Fault, FromWorker, ToWorker } from "./protocol.ts";

const tell = (message: FromWorker, transfer: Transferable[] = []): void => postMessage(message, { transfer });

let engine: Engine | undefined;
let panic: Fault | undefined;
let lastProgress = 0;

// The engine calls these.
Object.assign(globalThis, {
  host: {
    progress(share: number): void {
      if (performance.now() - lastProgress < 50) return;
      lastProgress = performance.now();
      tell({ progress: share });
    },
    panicked(message: string, isOfFile: boolean): void {
      panic = isOfFile
        ? { message: "the file is damaged" }
        : { message: "unbend has met a fault of its own", hint: message };
    },
  },
});

function faultOf(error: unknown): Fault {
  // WebAssembly stops without a panic only when it has no more memory.
  const isOutOfMemory = error instanceof WebAssembly.RuntimeError || error instanceof RangeError;
  if (!isOutOfMemory) return { message: String(error) };
  return (
    panic ?? {
      message: "this needs more memory than a browser gives",
      hint: "use the unbend command, which reads data of any size",
    }
  );
}

addEventListener("message", async ({ data }: MessageEvent<ToWorker>) => {
  const { module, context, job, input } = data;
  try {
    if (!engine) {
      initSync({ module });
      engine = new Engine();
    }
    for (const [slot, { name, blob }] of Object.entries(context.files)) {
      engine.load(slot, name, new Uint8Array(await blob.arrayBuffer()));
    }
    const setting = JSON.stringify({ reading: context.reading, spec: context.spec });
    if (job === "export") {
      const bytes = engine.export(setting, JSON.stringify(input));
      tell({ result: bytes }, [bytes.buffer]);
    } else {
      tell({ result: JSON.parse(engine.run(setting, JSON.stringify({ ...input, job }))) });
    }
  } catch (error) {
    tell(
      typeof error === "string"
        ? { fault: JSON.parse(error), is_fatal: false }
        : { fault: faultOf(error), is_fatal: true },
    );
  }
});
