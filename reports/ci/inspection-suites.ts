import type { Finding, InspectedRoute, InspectResult } from '../inspection.ts';
import type { Case, Suite } from './suite.ts';

export type FailOn = 'error' | 'warning';

export function titleOf({ kind, namespace, name, rule }: InspectedRoute): string {
  return kind === null ? 'Annotation with no route' : `${kind} ${namespace}/${name}${rule > 0 ? `, rule ${rule}` : ''}`;
}

/** A case for each error and warning. A rule with none has one that passes. */
export function inspectionSuites({ routes, findings, gaps }: InspectResult, failOn: FailOn): Suite[] {
  const casesOf = (all: readonly (Finding & { subject?: string })[], unchecked: typeof gaps, source?: string) => {
    const place = source === undefined ? {} : placeIn(source);
    const cases = all
      .filter(({ severity }) => severity !== 'info')
      .map(({ code, severity, message, subject }): Case => {
        const status = severity === 'error' || failOn === 'warning' ? 'failed' : 'warning';
        return { name: subject ? `${subject}: ${code}` : code, status, ...place, message, details: [] };
      });
    const skipped = unchecked.map(({ message, command }): Case => {
      return { name: 'not checked', status: 'skipped', ...place, message, details: [command] };
    });
    const clean: Case = { name: 'no error or warning', status: 'passed', ...place, message: '', details: [] };
    return [...(cases.length > 0 || source === undefined ? cases : [clean]), ...skipped];
  };
  return [
    ...routes.map((route) => ({ name: titleOf(route), cases: casesOf(route.findings, route.gaps, route.source) })),
    { name: 'Around the routes', cases: casesOf(findings, gaps) },
  ].flatMap((suite) => (suite.cases.length > 0 ? [{ ...suite, properties: {} }] : []));
}

function placeIn(source: string): Pick<Case, 'file' | 'line'> {
  const [, file, line] = /^(.*):(\d+)$/s.exec(source) ?? [];
  return file === undefined ? { file: source } : { file, line: Number(line) };
}
