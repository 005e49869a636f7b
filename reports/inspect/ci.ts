import { formatPercent } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import { table } from '../blocks/blocks.ts';
import { markdown, title, troubles } from '../blocks/markdown.ts';
import { type FailOn, isFailure, type Suite, type TestCase } from '../ci/suite.ts';
import { gapList, titleOf } from './blocks.ts';
import type { Finding, InspectResult } from './result.ts';

/** A case for each error and warning. A rule with none has one that passes. */
export function inspectionSuites({ routes, findings, gaps }: InspectResult, failOn: FailOn): Suite[] {
  const casesOf = (all: readonly (Finding & { subject?: string })[], unchecked: typeof gaps, source?: string) => {
    const place = source === undefined ? {} : placeIn(source);
    const cases = all
      .filter(({ severity }) => severity !== 'info')
      .map(({ code, severity, message, subject }): TestCase => {
        const status = severity === 'error' || failOn === 'warning' ? 'failed' : 'warning';
        return { name: subject ? `${subject}: ${code}` : code, status, ...place, message };
      });
    const skipped = unchecked.map(({ message, command }): TestCase => {
      return { name: 'not checked', status: 'skipped', ...place, message, details: [command] };
    });
    const clean: TestCase = { name: 'no error or warning', status: 'passed', ...place, message: '' };
    return [...(cases.length > 0 || source === undefined ? cases : [clean]), ...skipped];
  };
  return [
    ...routes.map((route) => ({ name: titleOf(route), cases: casesOf(route.findings, route.gaps, route.source) })),
    { name: 'Around the routes', cases: casesOf(findings, gaps) },
  ].flatMap((suite) => (suite.cases.length > 0 ? [{ ...suite, properties: {} }] : []));
}

function placeIn(source: string): Pick<TestCase, 'file' | 'line'> {
  const [, file, line] = /^(.*):(\d+)$/s.exec(source) ?? [];
  return file === undefined ? { file: source } : { file, line: Number(line) };
}

const HEADINGS = ['Route', 'Keys', 'Scope', 'Backend', 'Declared', 'Effective'];

/** The tally, each error and warning, each backend's split, and what the dump does not tell. */
export function* inspectionSummary(result: InspectResult, failOn: FailOn): Generator<string> {
  const { counts, routes, gaps } = result;
  const suites = inspectionSuites(result, failOn);
  const passed = !suites.some(({ cases }) => cases.some(isFailure));
  yield title(passed, `Weighbridge inspect: ${countOf(counts.error, 'error')}, ${countOf(counts.warning, 'warning')}`);
  yield* troubles(suites);
  const rows = routes.flatMap((route) =>
    route.backends.map(({ name, declaredPercent, effectivePercent }) => {
      const percents = [declaredPercent, effectivePercent].map((each) =>
        each === null ? 'unknown' : formatPercent(each),
      );
      return { cells: [titleOf(route), route.keys, route.scope, name, ...percents] };
    }),
  );
  if (rows.length > 0) yield* ['### Splits\n\n', ...markdown(table(HEADINGS, rows))];
  const unchecked = new Map(
    [...routes.flatMap((route) => route.gaps), ...gaps].map((gap) => [JSON.stringify(gap), gap]),
  );
  if (unchecked.size > 0) yield* ['### Not checked\n\n', ...markdown(gapList([...unchecked.values()]))];
}
