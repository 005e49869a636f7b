import yaml from 'js-yaml';
import { isObject } from '../../../platform/json.ts';
import { DUMP_LIMITS, MIB, TOO_DEEP, TOO_MANY_VALUES } from './limits.ts';

export class YamlProblem extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }
}

// The library exports its types, but its declarations leave them out.
const { merge } = (yaml as unknown as { types: { merge: yaml.Type } }).types;
const schema = yaml.CORE_SCHEMA.extend({ implicit: [merge] });
const ITEM_DEPTH = 3;

/** Any one YAML document, through the library. `offsets` learns where its outer mappings begin. */
export function parseAnyYaml(text: string, offsets?: Map<unknown, number>, base = 0): unknown {
  if (text.length > DUMP_LIMITS.unusualYamlBytes) {
    const limit = `${DUMP_LIMITS.unusualYamlBytes / MIB} MiB`;
    throw new YamlProblem(0, `is over the limit of ${limit} for YAML with aliases or braces; dump it with -o json`);
  }
  const opened: number[] = [];
  let values = 0;
  const listener = (event: yaml.EventType, { position, result }: yaml.State) => {
    if (event === 'open' && opened.push(position) > DUMP_LIMITS.depth) throw new YamlProblem(position, TOO_DEEP);
    if (event === 'open' && ++values > DUMP_LIMITS.values) throw new YamlProblem(position, TOO_MANY_VALUES);
    const start = event === 'close' ? opened.pop() : undefined;
    if (start !== undefined && opened.length <= ITEM_DEPTH && isObject(result)) offsets?.set(result, base + start);
  };
  try {
    const value = yaml.load(text, { schema, listener });
    if (text.includes('*')) checkGrowth(value, text.length * DUMP_LIMITS.aliasGrowth);
    return value;
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    throw new YamlProblem(Math.min(error.mark?.position ?? 0, text.trimEnd().length), causeOf(error.reason));
  }
}

function causeOf(reason: string): string {
  if (reason.includes('maxDepth')) return TOO_DEEP;
  if (reason.includes('end of the stream')) return 'is truncated: the YAML ends inside quotes or brackets';
  // Only its opening words: the library goes on to quote the alias or tag, which may be a password with no quotes.
  return `not valid YAML: ${/^[a-z ,]*/i.exec(reason)?.[0].trim()}`;
}

/** An alias costs nothing to parse, but whoever walks the value meets every copy. */
function checkGrowth(root: unknown, allowedSize: number): void {
  let size = 0;
  const visit = (value: unknown, depth: number): void => {
    size += typeof value === 'string' ? value.length + 1 : 1;
    if (size > allowedSize || depth > DUMP_LIMITS.depth) {
      throw new YamlProblem(0, `has aliases that expand past the limit of ${DUMP_LIMITS.aliasGrowth} times its size`);
    }
    if (typeof value === 'object' && value !== null) for (const part of Object.values(value)) visit(part, depth + 1);
  };
  visit(root, 0);
}
