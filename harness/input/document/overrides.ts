import { isObject, valueAt } from '../../../platform/json.ts';
import { InputError, refusal } from '../../../platform/problems.ts';
import { countOf } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import { describePath, Field, type KeyPath, type Part } from './field.ts';
import { readDocuments } from './yaml-text.ts';

const KEY = /^[^.[\]]+(\.[^.[\]]+|\[\d+\])*$/;

function pathOf(key: string): KeyPath {
  return (key.match(/[^.[\]]+/g) ?? []).map((step) => (/^\d+$/.test(step) ? Number(step) : step));
}

/** A copy of `target` with `value` at `path`. One past the end of a list adds an item. */
export function withValue(target: unknown, path: KeyPath, depth: number, value: unknown, file: string): unknown {
  const key = path[depth];
  if (key === undefined) return value;
  const refused = (message: string) => refusal(file, `${describePath(path.slice(0, depth))} ${message}`);
  const container = target ?? (typeof key === 'number' ? [] : {});
  const child = () => withValue(valueAt(container, key), path, depth + 1, value, file);
  if (isObject(container)) return { ...container, [key]: child() };
  if (!Array.isArray(container)) throw refused('is a single value, with nothing inside it');
  if (typeof key !== 'number') throw refused('is a list; say which item, such as [0]');
  if (key > container.length) throw refused(`has ${countOf(container.length, 'item')}, counted from 0`);
  return container.toSpliced(key, 1, child());
}

function override(root: Field, entry: string): Field {
  const [key = '', ...rest] = entry.split('=');
  const file = `--set ${key}`;
  const path = pathOf(key);
  if (rest.length === 0 || !KEY.test(key) || path.length > LIMITS.depth) {
    throw refusal(file, 'expected KEY=VALUE, such as load[0].rate=50');
  }
  const typed = rest.join('=');
  const [document, extra] = readDocuments(typed, file, root.origin.findings);
  if (extra) throw refusal(file, 'expected one YAML value');
  const value = withValue(root.value, path, 0, document?.value ?? null, file);
  root.origin.findings.input.documents.push(value);
  root.origin.findings.input.sets.push({ typed, value: document?.value });

  // The flag answers for its value, and for any map that it had to create on the way.
  const firstCreated = path.findIndex((_, index) => !root.at(...path.slice(0, index + 1)).isGiven);
  const owned = firstCreated < 0 ? path : path.slice(0, firstCreated + 1);
  const locate = (at: KeyPath, part: Part) => {
    if (!owned.every((step, index) => step === at[index])) return root.origin.locate(at, part);
    return describePath(at) === describePath(path) ? { file } : { file, field: describePath(at) };
  };
  return new Field(value, { ...root.origin, locate });
}

/** Applies each `KEY=VALUE` of `--set` in turn. */
export function applyOverrides(root: Field, entries: readonly string[]): Field {
  return entries.reduce((current, entry) => {
    try {
      return override(current, entry);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      for (const { file, message } of error.problems) root.origin.findings.add({ file, message });
      return current;
    }
  }, root);
}
