import { createHash } from 'node:crypto';
import { memoize } from '../../platform/grouping.ts';
import type { Labels } from '../../platform/metrics-query.ts';
import { compileRegex, compileTemplate } from './promql/regex.ts';
import { labelSet } from './storage/label-set.ts';

export const RELABEL_ACTIONS = [
  ...['replace', 'keep', 'drop', 'keepequal', 'dropequal', 'hashmod'],
  ...['labelmap', 'labeldrop', 'labelkeep', 'lowercase', 'uppercase'],
] as const;

/** One of Prometheus's `relabel_configs`, as Prometheus Operator spells it. What is left out has its default. */
export interface Relabeling {
  readonly action?: (typeof RELABEL_ACTIONS)[number] | undefined;
  readonly sourceLabels?: readonly string[] | undefined;
  readonly separator?: string | undefined;
  readonly regex?: string | undefined;
  readonly modulus?: number | undefined;
  readonly targetLabel?: string | undefined;
  readonly replacement?: string | undefined;
}

/** A chain of rules can double a label at each step. */
const MAX_LABEL_LENGTH = 65_536;

/** Every pod has the same names of metrics, so each text is matched once. */
const compiled = memoize(({ regex: pattern = '(.*)', targetLabel = '', replacement = '$1' }: Relabeling) => {
  const regex = compileRegex(pattern);
  const matches = new Map<string, readonly string[] | undefined>();
  const match = (text: string) => (matches.has(text) ? matches : matches.set(text, regex.match(text))).get(text);
  return { match, target: compileTemplate(targetLabel, regex), replacement: compileTemplate(replacement, regex) };
});

/** Changes `labels`, and says whether they are kept. */
function apply(rule: Relabeling, labels: Map<string, string>): boolean {
  const { action = 'replace', sourceLabels = [], separator = ';', targetLabel = '', modulus = 1 } = rule;
  const { match, target, replacement } = compiled(rule);
  const source = sourceLabels.map((name) => labels.get(name) ?? '').join(separator);
  const set = (name: string, value: string) =>
    name === '' || (value === '' ? labels.delete(name) : labels.set(name, value.slice(0, MAX_LABEL_LENGTH)));
  switch (action) {
    case 'keep':
    case 'drop':
      return (match(source) !== undefined) === (action === 'keep');
    case 'keepequal':
    case 'dropequal':
      return ((labels.get(targetLabel) ?? '') === source) === (action === 'keepequal');
    case 'lowercase':
    case 'uppercase':
      set(targetLabel, action === 'lowercase' ? source.toLowerCase() : source.toUpperCase());
      break;
    case 'hashmod':
      set(targetLabel, String(createHash('md5').update(source).digest().readBigUInt64BE(8) % BigInt(modulus)));
      break;
    case 'replace': {
      const groups = match(source);
      if (groups) set(target(groups).join(''), replacement(groups).join(''));
      break;
    }
    default:
      for (const [name, value] of [...labels]) {
        const groups = match(name);
        if (action === 'labelmap' && groups) set(replacement(groups).join(''), value);
        if (action === (groups ? 'labeldrop' : 'labelkeep')) labels.delete(name);
      }
  }
  return true;
}

/** Undefined where a rule drops the target or the series. */
export function relabel(labels: Labels, rules: readonly Relabeling[]): Labels | undefined {
  const changed = new Map(Object.entries(labels));
  return rules.every((rule) => apply(rule, changed)) && changed.size > 0 ? labelSet(changed) : undefined;
}
