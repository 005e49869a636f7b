import { readFileSync } from 'node:fs';
import { dirname, isAbsolute, relative } from 'node:path';
import { Document, isCollection, isMap, isScalar, isSeq, visit } from 'yaml';
import { printable } from '../../../reports/text/printable.ts';
import { SCENARIO_VERSION } from '../../input/scenario/top-level.ts';
import type { Discovery } from './explore.ts';
import { INVARIANTS } from './invariants.ts';

const FIRST_KEYS_OF_PARAGRAPHS = ['backends', 'load', 'expect'];

export const nameOf = ({ violation, run }: Discovery, seed: number) => `${violation.invariant}-seed-${seed}-run-${run}`;

/** The case as an ordinary scenario. `locate` says how the file is to name an absolute path. */
export function caseText(discovery: Discovery, seed: number, locate: (path: string) => string): string {
  const { trial, violation, run } = discovery;
  const { description, expected, saw } = violation.expectation;
  const scenario = {
    version: SCENARIO_VERSION,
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
      if (isScalar(value) && trial.chosen.subject.files.includes(String(value.value))) {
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

/** All that a report of a search needs. It is plain data, and holds good on another machine. */
export interface Exploration {
  readonly seed: number;
  readonly runs: number;
  readonly script: string;
  readonly found: Found | undefined;
}

/** One of the user's files, or a script that came from a ConfigMap. */
type CaseFile = { readonly path: string } | { readonly text: string };

export interface Found {
  readonly discovery: Discovery;
  /** By the absolute paths that the discovery holds. */
  readonly files: Readonly<Record<string, CaseFile>>;
}

/** Paths are relative to the working folder, unless the user named the scenario by an absolute one. */
export function filesOf(discovery: Discovery, scratchFolder: string, scenarioPath = '.'): Found['files'] {
  const files: Record<string, CaseFile> = {};
  caseText(discovery, 0, (path) => {
    if (dirname(path) === scratchFolder) files[path] = { text: readFileSync(path, 'utf8') };
    else files[path] = { path: isAbsolute(scenarioPath) ? path : relative('.', path) };
    return path;
  });
  return files;
}
