// The command and the Python that give the same result.

import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Recipe } from "../protocol.ts";

function Code({ name, text }: { name: string; text: string }): JSX.Element {
  const [copied, block] = [useSignal(""), useRef<HTMLPreElement>(null)];
  const copy = async (): Promise<void> => {
    // The text is selected too, since a page that is served without HTTPS has no clipboard.
    if (block.current) getSelection()?.selectAllChildren(block.current);
    await navigator.clipboard?.writeText(text).then(
      () => (copied.value = text),
      () => {},
    );
  };
  return (
    <div class="code">
      <div class="line">
        <strong>{name}</strong>
        <button type="button" class="small" aria-label={`Copy the ${name}`} onClick={copy}>
          {copied.value === text ? "Copied" : "Copy"}
        </button>
      </div>
      <pre ref={block}>{text}</pre>
    </div>
  );
}

export function RecipeView({ recipe }: { recipe: Recipe }): JSX.Element {
  return (
    <>
      <Code name="Command" text={recipe.command} />
      <Code name="Python" text={recipe.python} />
    </>
  );
}
