// An error, with its way out.

import type { ComponentChildren, JSX } from "preact";
import { CANCELLED } from "../engine.ts";
import type { Fault } from "../protocol.ts";
import { ReadingFields } from "./ReadingFields.tsx";

interface Props {
  fault: Fault;
  onRetry?: () => void;
  children?: ComponentChildren;
}

export function FaultNote({ fault, onRetry, children }: Props): JSX.Element {
  const { message, hint, token, reading } = fault;
  return (
    <div class="fault" role="alert">
      <p>
        <strong>{message}</strong>
      </p>
      {token && (
        <p>
          <code>
            {token.text.slice(0, token.from)}
            <mark>{token.text.slice(token.from, token.to) || " "}</mark>
            {token.text.slice(token.to)}
          </code>
        </p>
      )}
      {hint && <p>{hint}</p>}
      {reading && reading.length > 0 && <ReadingFields names={reading} />}
      {fault === CANCELLED && onRetry && (
        <button type="button" onClick={onRetry}>
          Run it again
        </button>
      )}
      {children}
    </div>
  );
}
