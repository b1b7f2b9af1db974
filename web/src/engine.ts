// The page's end of a worker: a queue of jobs, their progress, and cancelling them.

import { signal } from "@preact/signals";
import type { Context, Fault, Files, FromWorker, Jobs, ToWorker } from "./protocol.ts";

/** A job that is no longer wanted gets this long to end, since a new worker must read the file again. */
const GRACE_MS = 100;

const LABELS: Record<keyof Jobs, string> = {
  preview: "Reading the data",
  excerpt: "Reading rows",
  saved: "Opening the model",
  outline: "Reading the formula",
  edit: "Changing the formula",
  follow: "Changing the model",
  fit: "Fitting",
  study: "Checking",
  pane: "Drawing",
  advise: "Searching for advice",
  compare: "Comparing",
  answer: "Answering",
  export: "Making the file",
};

export class Failure extends Error {
  readonly fault: Fault;

  constructor(fault: Fault) {
    super(fault.message);
    this.fault = fault;
  }
}

export const CANCELLED: Fault = { message: "this was cancelled" };

export const faultOf = (error: unknown): Fault => (error instanceof Failure ? error.fault : { message: String(error) });

async function compile(): Promise<WebAssembly.Module> {
  const packed = new Blob([Uint8Array.fromBase64(document.getElementById("engine")?.textContent ?? "")]);
  const unpacked = packed.stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compileStreaming(new Response(unpacked, { headers: { "Content-Type": "application/wasm" } }));
}

export const compiled = compile().catch((error: unknown) => {
  throw new Failure({
    message: `this browser cannot run unbend (${error})`,
    hint: "use a current Chrome, Edge, Firefox or Safari",
  });
});

const workerUrl = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));

export class Engine {
  /** The job in hand, and how far its pass over the data has come. */
  readonly activity = signal<{ label: string; share: number | null } | null>(null);
  #worker = new Worker(workerUrl);
  #held: Files = {};
  #queue: Promise<unknown> = Promise.resolve();
  #cancelling = new AbortController();

  /** Runs a job after those before it. It fails with `CANCELLED` once it is `unwanted`. */
  run<Job extends keyof Jobs>(
    context: Context,
    job: Job,
    input: Jobs[Job][0],
    unwanted?: AbortSignal,
  ): Promise<Jobs[Job][1]> {
    const stop = AbortSignal.any([this.#cancelling.signal, ...(unwanted ? [unwanted] : [])]);
    const result = this.#queue.then(async () => {
      const outcome = stop.aborted
        ? undefined
        : await this.#send({ module: await compiled, context, job, input }, stop);
      if (stop.aborted) throw new Failure(CANCELLED);
      return outcome as Jobs[Job][1];
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Stops the job in hand and those that wait. */
  cancel(): void {
    this.#cancelling.abort();
    this.#cancelling = new AbortController();
  }

  // A page that is opened from a file cannot share memory with a worker, so a busy one cannot be asked to stop.
  #replace(): void {
    this.#worker.terminate();
    this.#worker = new Worker(workerUrl);
    this.#held = {};
  }

  async #send(request: ToWorker, stop: AbortSignal): Promise<unknown> {
    const { files } = request.context;
    if ((this.#held.data && !files.data) || (this.#held.model && !files.model)) this.#replace();
    const lacking = Object.entries(files).filter(([slot, upload]) => this.#held[slot as keyof Files] !== upload);
    this.#held = { ...this.#held, ...files };

    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    const label = LABELS[request.job];
    let timer: ReturnType<typeof setTimeout> | undefined;
    const fail = (fault: Fault, isFatal: boolean): void => {
      if (isFatal) this.#replace();
      reject(new Failure(stop.aborted ? CANCELLED : fault));
    };
    const giveUp = (): void => {
      timer = setTimeout(() => fail(CANCELLED, true), GRACE_MS);
    };
    this.#worker.onerror = () => fail({ message: "this browser did not let unbend start its worker" }, false);
    this.#worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      if ("progress" in data) this.activity.value = { label, share: data.progress };
      else if ("fault" in data) fail(data.fault, data.is_fatal);
      else resolve(data.result);
    };
    stop.addEventListener("abort", giveUp);
    this.activity.value = { label, share: null };
    this.#worker.postMessage({ ...request, context: { ...request.context, files: Object.fromEntries(lacking) } });
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
      stop.removeEventListener("abort", giveUp);
      this.activity.value = null;
    }
  }
}

export const engine = new Engine();
/** A search for advice has a worker of its own, so that it never holds up a fit. */
export const adviser = new Engine();
