import { Document, isCollection, isMap, isScalar, isSeq, visit } from 'yaml';
import { printable } from '../../reports/printable.ts';
import type { Discovery } from './explore.ts';
import { INVARIANTS } from './invariants.ts';

const PATH_KEYS = ['file', 'profile'];
const FIRST_KEYS_OF_PARAGRAPHS = ['backends', 'load', 'expect'];

export const nameOf = ({ violation, run }: Discovery, seed: number) => `${violation.invariant}-seed-${seed}-run-${run}`;

/** The case as an ordinary scenario. `locate` says how the file is to name an absolute path. */
export function caseText(discovery: Discovery, seed: number, locate: (path: string) => string): string {
  const { trial, violation, run } = discovery;
  const { description, expected, saw } = violation.expectation;
  const scenario = {
    version: 1,
    name: nameOf(discovery, seed),
    description: `${INVARIANTS[violation.invariant]}. Shrunk from run ${run} of explore with seed ${seed}.`,
    tags: ['explored', violation.invariant],
    ...trial.world,
    expect: trial.checks.map(({ check }) => check),
  };
  const document = new Document(scenario, { aliasDuplicateObjects: false });
  document.commentBefore = [' When this was found:', `   ${description}`, `   expected ${expected}, saw ${saw}`]
    .map(printable)
    .join('\n');
  visit(document, {
    Pair(_, { key, value }, ancestors) {
      if (!isScalar(key)) return;
      const name = String(key.value);
      if (isScalar(value) && PATH_KEYS.includes(name) && String(value.value).startsWith('/')) {
        value.value = locate(String(value.value));
      }
      if (ancestors.length > 2) return;
      key.spaceBefore = FIRST_KEYS_OF_PARAGRAPHS.includes(name);
      if (isSeq(value) && isMap(value.items[0])) {
        for (const item of value.items) if (isMap(item)) item.flow = true;
      } else if (isCollection(value) && name !== 'analyzer') value.flow = true;
    },
  });
  trial.checks.forEach(({ invariant }, index) => {
    const item = document.getIn(['expect', index]);
    if (isMap(item) && invariant !== trial.checks[index - 1]?.invariant)
      item.commentBefore = ` ${INVARIANTS[invariant]}`;
  });
  return document.toString({ lineWidth: 0 });
}
