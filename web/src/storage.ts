// Keeping work in the browser, so that a reload or a closed tab loses none of it. The choices go to local storage, which
// is written at once, and the files to IndexedDB, which has the room for them.

import { effect, signal } from "@preact/signals";
import { createStore, del, get, set } from "idb-keyval";
import type { Files } from "./protocol.ts";
import { begin, type Choices, choices, files, workId } from "./work.ts";

export interface Kept {
  id: string;
  name: string;
  time: number;
  choices: Choices;
}

const PREFIX = "unbend-work:";
const CURRENT = "unbend-current";
/** Work on an example has an id that starts so. It is counted apart, so that it never crowds out the user's own. */
export const EXAMPLE = "example-";
const [MOST_OWN, MOST_EXAMPLES] = [12, 3];

const store = createStore("unbend", "files");

/** The latest work first. */
export const recent = signal<Kept[]>([]);
/** Whether a reload would find the work as it is. */
export const keeping = signal<"kept" | "saving" | "failed">("kept");

function list(): Kept[] {
  const own = Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));
  return own.map(([, json]): Kept => JSON.parse(json)).sort((a, b) => b.time - a.time);
}

/** A browser may refuse storage, or have no room. The work then goes on without it. */
async function trying(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch {
    keeping.value = "failed";
  }
}

export function forget(id: string): Promise<void> {
  return trying(() => {
    localStorage.removeItem(PREFIX + id);
    recent.value = list();
    return del(id, store);
  });
}

export async function resume({ id, choices }: Kept): Promise<void> {
  const own = await get<Files>(id, store);
  if (own) begin(id, own, choices);
  else await forget(id);
}

/** Brings back this tab's work, and keeps every change from then on. */
export async function startKeeping(): Promise<void> {
  await trying(() => {
    recent.value = list();
    // The tab has its own copy of the choices, since another tab may have opened the same work.
    const current: Kept | null = JSON.parse(sessionStorage.getItem(CURRENT) ?? "null");
    return current && resume(current);
  });
  let stored = files.peek();
  effect(() => {
    const [id, own] = [workId.value, files.value];
    if (id === null || own === stored) return;
    [stored, keeping.value] = [own, "saving"];
    void trying(async () => {
      await set(id, own, store);
      if (keeping.peek() === "saving" && own === stored) keeping.value = "kept";
      const { true: examples = [], false: others = [] } = Object.groupBy(list(), (own) =>
        String(own.id.startsWith(EXAMPLE)),
      );
      await Promise.all([...others.slice(MOST_OWN), ...examples.slice(MOST_EXAMPLES)].map((old) => forget(old.id)));
    });
  });
  effect(() => {
    const [id, name] = [workId.value, (files.value.data ?? files.value.model)?.name ?? ""];
    const kept = { id, name, time: Date.now(), choices: choices.value };
    void trying(() => {
      sessionStorage.setItem(CURRENT, JSON.stringify(id && kept));
      if (id === null) recent.value = list();
      else localStorage.setItem(PREFIX + id, JSON.stringify(kept));
    });
  });
  addEventListener("beforeunload", (event) => {
    if (workId.peek() !== null && keeping.peek() !== "kept") event.preventDefault();
  });
}
