import { isObject } from '../../../platform/json.ts';
import { sum } from '../../../platform/numbers.ts';
import { refusal } from '../../../platform/problems.ts';
import { listOf, nearest, shown } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Field } from './field.ts';
import type { Findings } from './findings.ts';
import { readDocuments } from './yaml-text.ts';

export type Vars = ReadonlyMap<string, string>;

const PLACEHOLDER = /\$\{([A-Za-z_][\w.-]*)\}/g;
// Braces would end a flow map, so while the text is parsed private-use characters stand in for them.
const MASKED = /\$\uE000([\w.-]+)\uE001/g;
const LITERAL = /^(true|false|-?(0|[1-9]\d{0,14})(\.\d+)?)$/;

/** A placeholder that is a whole unquoted scalar, and so may become a number or a boolean. */
class Bare {
  constructor(readonly text: string) {}
}

/** Documents whose placeholders await `fillPlaceholders` or `asWritten`. */
export function readTemplate(text: string, file: string, findings: Findings): Field[] {
  return readDocuments(text.replace(PLACEHOLDER, '$$\uE000$1\uE001'), file, findings, (masked, isPlain) => {
    const restored = masked.replace(MASKED, '$${$1}');
    return isPlain && restored.match(PLACEHOLDER)?.[0] === restored ? new Bare(restored) : restored;
  });
}

export const hasPlaceholder = (text: string) => text.search(PLACEHOLDER) >= 0;

/** In a container's command or environment, one that nothing fills is the shell's own. */
const isForShell = ({ path }: Field) =>
  path.some((key) => key === 'command' || key === 'args' || key === 'env' || key === 'envs');

function fillText(text: string, field: Field, vars: Vars): string {
  const missing = new Set<string>();
  const filled = text.replace(PLACEHOLDER, (placeholder, name: string) => {
    if (!vars.has(name)) missing.add(name);
    field.origin.findings.input.fills.push({ name, path: field.path });
    return vars.get(name) ?? placeholder;
  });
  const [first] = missing;
  if (first === undefined || isForShell(field)) return filled;
  const meant = nearest(first, [...vars.keys()]);
  const advice = meant ? `did you mean ${shown(meant)}?` : `set it in vars or with --var ${first}=VALUE`;
  field.report(`nothing fills ${listOf([...missing].map((name) => `\${${name}}`))}; ${advice}`);
  field.origin.findings.close(field.place());
  return filled;
}

/** With no `vars`, the text stays as it was written. */
function fill(field: Field, vars: Vars | undefined): unknown {
  const { value } = field;
  if (typeof value === 'string') return vars ? fillText(value, field, vars) : value;
  if (value instanceof Bare) {
    const text = vars ? fillText(value.text, field, vars) : value.text;
    return LITERAL.test(text) ? JSON.parse(text) : text;
  }
  if (Array.isArray(value)) return field.items().map((item) => fill(item, vars));
  if (!isObject(value)) return value;
  const isData = (key: string) => value.kind === 'ConfigMap' && (key === 'data' || key === 'binaryData');
  return Object.fromEntries(
    field.keys().map((key) => {
      const child = field.at(key);
      return [vars ? fillText(key, child, vars) : key, fill(child, isData(key) ? undefined : vars)];
    }),
  );
}

/** How many characters the values would put in. */
function filledLength(value: unknown, vars: Vars): number {
  if (typeof value === 'object' && value !== null)
    return sum(Object.entries(value).map(([key, inner]) => filledLength(key, vars) + filledLength(inner, vars)));
  const names = typeof value === 'string' ? value.matchAll(PLACEHOLDER) : [];
  return sum(Array.from(names, ([, name = '']) => vars.get(name)?.length ?? 0));
}

/** Throws `InputError` when long values, used many times, would fill the heap. */
export function checkFilledLength(file: string, documents: readonly Field[], vars: Vars): void {
  if (sum(documents.map(({ value }) => filledLength(value, vars))) <= LIMITS.fileBytes) return;
  const message = `its placeholders would put in more than the limit of ${LIMITS.fileBytes / 2 ** 20} MiB`;
  throw refusal(file, message);
}

/** Values go in after parsing, so none can change the document's structure. */
export function fillPlaceholders(document: Field, vars: Vars | undefined): Field {
  const { findings } = document.origin;
  for (const [name, value] of vars ?? []) findings.input.vars.set(name, value);
  const filled = fill(document, vars);
  findings.input.documents.push(filled);
  return document.holding(filled);
}

export const asWritten = (document: Field) => fillPlaceholders(document, undefined);
