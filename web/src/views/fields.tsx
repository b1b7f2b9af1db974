// The labelled fields that every form is made of.

import type { JSX } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";

interface Field<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
}

/** A choice is a value, or a value with its wording. A `value` that is not among them joins them. */
export function Select({
  label,
  value,
  choices,
  onChange,
}: Field<string> & { choices: (string | [string, string])[] }): JSX.Element {
  const pairs = choices.map((own): [string, string] => (typeof own === "string" ? [own, own] : own));
  const all = pairs.some(([own]) => own === value) ? pairs : [[value, value], ...pairs];
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
        {all.map(([own, wording]) => (
          <option key={own} value={own}>
            {wording}
          </option>
        ))}
      </select>
    </div>
  );
}

interface TextOptions {
  example?: string;
  suggestions?: string[];
  /** Whether each key counts, and not only Enter or leaving the field. */
  isLive?: boolean;
}

export function Text({
  label,
  value,
  example,
  suggestions,
  isLive,
  onChange,
}: Field<string> & TextOptions): JSX.Element {
  const [id, input] = [useId(), useRef<HTMLInputElement>(null)];
  // The text is set only when the value changes, so that a redraw never wipes what is being typed.
  useEffect(() => {
    if (input.current && input.current.value.trim() !== value) input.current.value = value;
  }, [value]);
  const tell = (): void => onChange(input.current?.value.trim() ?? "");
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        ref={input}
        id={id}
        type="text"
        list={`${id}-list`}
        placeholder={example}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        {...(isLive ? { onInput: tell } : { onChange: tell })}
      />
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((own) => (
            <option key={own} value={own} />
          ))}
        </datalist>
      )}
    </div>
  );
}

export function Check({ label, value, onChange }: Field<boolean>): JSX.Element {
  return (
    <label class="check">
      <input type="checkbox" checked={value} onChange={({ currentTarget }) => onChange(currentTarget.checked)} />{" "}
      {label}
    </label>
  );
}

export function FileButton({
  label,
  primary,
  onFile,
}: {
  label: string;
  primary?: boolean;
  onFile: (file: File) => void;
}): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" class={primary ? "primary" : undefined} onClick={() => input.current?.click()}>
        {label}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        onChange={({ currentTarget }) => {
          const file = currentTarget.files?.[0];
          // The same file may be chosen again after it has been mended.
          currentTarget.value = "";
          if (file) onFile(file);
        }}
      />
    </>
  );
}
