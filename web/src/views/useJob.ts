// The result of a job, for as long as a view wants it.

import { useEffect, useState } from "preact/hooks";
import { engine, faultOf } from "../engine.ts";
import type { Context, Fault, Jobs } from "../protocol.ts";
import { isWorking } from "../results.ts";

export interface Outcome<Result> {
  /** The last one, which stays while the next is made. */
  result?: Result;
  fault?: Fault;
  /** Whether they answer the present input. */
  isCurrent: boolean;
  retry: () => void;
}

/** Runs `job` whenever its context or its input changes. It waits while the input is null. */
export function useJob<Job extends keyof Jobs>(
  context: Context,
  job: Job,
  input: Jobs[Job][0] | null,
): Outcome<Jobs[Job][1]> {
  const [last, setLast] = useState<{ asked?: [Context, string]; result?: Jobs[Job][1]; fault?: Fault }>({});

  const written = JSON.stringify(input);
  const isCurrent = last.asked?.[0] === context && last.asked[1] === written;
  // A change of model goes first, and the job starts again after it.
  const isWaiting = isWorking.value;
  useEffect(() => {
    const [stopping, asked] = [new AbortController(), [context, written] as [Context, string]];
    if (input === null) return setLast({});
    if (isWaiting || isCurrent) return;
    engine.run(context, job, input, stopping.signal).then(
      (result) => setLast({ asked, result }),
      (error: unknown) => stopping.signal.aborted || setLast({ asked, fault: faultOf(error) }),
    );
    return () => stopping.abort();
  }, [context, job, written, isWaiting, isCurrent]);
  return { result: last.result, fault: last.fault, isCurrent, retry: () => setLast({}) };
}
