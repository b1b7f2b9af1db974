// An error, with its way out.

import type { ComponentChildren, JSX } from "preact";
import { CANCELLED } from "../engine.ts";
import type { Fault } from "../protocol.ts";
import { spec, toggleRow } from "../work.ts";
import { ReadingFields } from "./ReadingFields.tsx";

interface Props {
  fault: Fault;
  onRetry?: () => void;
  /** Whether it is about another file than the data, so that the data's options cannot mend it. */
  isElsewhere?: boolean;
  children?: ComponentChildren;
}

export function FaultNote({ fault, onRetry, isElsewhere, children }: Props): JSX.Element {
  const { message, hint, token, reading, row } = fault;
  return (
    <div class="fault" role="alert">
      <p>
        <strong>{message}</strong>
      </p>
      {token && token.text !== spec.value.formula && (
        <p>
          <code>
            {token.text.slice(0, token.from)}
            <mark>{token.text.slice(token.from, token.to) || " "}</mark>
            {token.text.slice(token.to)}
          </code>
        </p>
      )}
      {hint && <p>{hint}</p>}
      {!isElsewhere && reading && reading.length > 0 && <ReadingFields names={reading} />}
      {!isElsewhere && row && (
        <button type="button" onClick={() => toggleRow(row)}>
          Leave out row {row}
        </button>
      )}
      {fault === CANCELLED && onRetry && (
        <button type="button" onClick={onRetry}>
          Run it again
        </button>
      )}
      {children}
    </div>
  );
}
