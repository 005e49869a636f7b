import { realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, relative } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { textAt } from '../../../platform/json.ts';
import { isSecret, textWithoutSecrets } from '../../../platform/secret-text.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import type { Scenario } from '../../model/scenario.ts';
import { fingerprintOf } from '../../parallel/shards/fingerprint.ts';

const MAX_KEYS_NAMED = 6;
const MAX_COMPARED_BYTES = 2 ** 20;
const MAX_DEPTH = 20;
/** The result may be posted on a pull request, so a value is shown only where it can be no secret. */
const MAY_HOLD_SECRET =
  /(^|[.:] ?)(data|stringData|envs?|auth|vars|endpoint|username|password|parameters|args|command)\b|[hH]eader|queryParams/;
const PLAIN_VALUE = /^[\w.:%/+-]{1,40}$/;

function leavesOf(file: string): Map<string, string> {
  const leaves = new Map<string, string>();
  if (!/\.(ya?ml|json)$/i.test(file) || statSync(file).size > MAX_COMPARED_BYTES) return leaves;
  const visit = (value: unknown, path: string, depth: number): void => {
    if (typeof value !== 'object' || value === null || depth === MAX_DEPTH) return void leaves.set(path, String(value));
    for (const [key, inner] of Object.entries(value)) {
      visit(inner, Array.isArray(value) ? `${path}[${key}]` : `${path}${depth > 0 ? '.' : ''}${key}`, depth + 1);
    }
  };
  for (const document of parseAllDocuments(readTextFile(file, MAX_COMPARED_BYTES), {
    logLevel: 'silent',
    merge: true,
  })) {
    const value: unknown = document.errors.length === 0 ? document.toJS({ maxAliasCount: -1 }) : {};
    const kind = textAt(value, 'kind');
    visit(value ?? {}, kind ? `${kind} ${textAt(value, 'metadata', 'name')}: ` : '', 0);
  }
  return leaves;
}

function changedKeys(earlier: string, later: string): string[] {
  const [before, after] = [leavesOf(earlier), leavesOf(later)];
  const keys = [...new Set([...before.keys(), ...after.keys()])].filter((key) => before.get(key) !== after.get(key));
  const described = keys.slice(0, MAX_KEYS_NAMED).map((key) => {
    const values = [before.get(key) ?? 'unset', after.get(key) ?? 'unset'];
    const isPlain = (value: string) =>
      PLAIN_VALUE.test(value) && textWithoutSecrets(value) === value && !isSecret(key, value);
    return !MAY_HOLD_SECRET.test(key) && values.every(isPlain) ? `${key}: ${values.join(' → ')}` : key;
  });
  return keys.length > MAX_KEYS_NAMED ? [...described, `${keys.length - MAX_KEYS_NAMED} more keys`] : described;
}

/** Each file that differs, by its path from the scenario, and in YAML each key. */
export function changedInputs(before: Scenario, after: Scenario): string[] {
  const isInBoth = (input: string) =>
    isAbsolute(input) && [before, after].every((one) => one.inputFiles.includes(input));
  const nameOf = (input: string, file: string) =>
    input === file ? basename(after.file) : isInBoth(input) ? input : relative(dirname(file), input);
  const filesOf = ({ file, inputFiles }: Scenario) => new Map(inputFiles.map((input) => [nameOf(input, file), input]));
  const [earlier, later] = [filesOf(before), filesOf(after)];
  return [...new Set([...later.keys(), ...earlier.keys()])].flatMap((name) => {
    const [from, to] = [earlier.get(name), later.get(name)];
    if (from === undefined || to === undefined) return `${name} is ${to ? 'new' : 'no longer read'}`;
    if (realpathSync(from) === realpathSync(to)) return [];
    if (new Set(fingerprintOf([from, to]).map(({ sha256 }) => sha256)).size === 1) return [];
    const keys = changedKeys(from, to);
    return keys.length > 0 ? keys.map((key) => `${name}: ${key}`) : name;
  });
}
