// The options for reading a file.

import type { JSX } from "preact";
import { reading, setReading } from "../work.ts";
import { Check, Select, Text } from "./fields.tsx";

/** Each option's label, as the engine's messages give it, with its choices, an example of its text, or neither. */
const OPTIONS: Record<string, [string, ([string, string][] | string)?]> = {
  delimiter: [
    "Delimiter",
    [
      [",", "comma"],
      [";", "semicolon"],
      ["tab", "tab"],
      ["space", "spaces"],
      ["|", "bar"],
    ],
  ],
  decimal: [
    "Decimal mark",
    [
      [".", "point, as in 1.5"],
      [",", "comma, as in 1,5"],
    ],
  ],
  skip: ["Lines to skip", "such as 3"],
  header: [
    "Header lines",
    [
      ["0", "none"],
      ["1", "one"],
      ["2", "two"],
    ],
  ],
  na: ["Missing values", "such as -999, n.d."],
  text: ["Text columns", "such as zip, code"],
  dates: [
    "Date order",
    [
      ["dmy", "day first (dmy)"],
      ["mdy", "month first (mdy)"],
    ],
  ],
  encoding: ["Encoding", "such as windows-1252"],
  sheet: ["Sheet", "its name or number"],
  "keep-na": ["NA is a level"],
  "keep-totals": ["Keep totals"],
};

/** The options with these `names`, or all of them. */
export function ReadingFields({ names }: { names?: string[] }): JSX.Element {
  const fields = Object.entries(OPTIONS).filter(([name]) => names?.includes(name) ?? true);
  return (
    <div class="fields">
      {fields.map(([name, [label, takes]]) => {
        const shared = {
          label,
          value: reading.value[name] ?? "",
          onChange: (value: string) => setReading(name, value),
        };
        if (takes === undefined)
          return (
            <Check
              key={name}
              label={label}
              value={shared.value !== ""}
              onChange={(isOn) => setReading(name, isOn ? "yes" : "")}
            />
          );
        if (typeof takes === "string") return <Text key={name} {...shared} example={takes} />;
        return <Select key={name} {...shared} choices={[["", "automatic"], ...takes]} />;
      })}
    </div>
  );
}
