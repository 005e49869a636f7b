import { legible } from '../text/printable.ts';
import { isFailure, type Suite, type TestCase } from './suite.ts';

/** GitHub shows no more than this for a whole job. */
const MAX_ANNOTATIONS = 50;

/** A workflow command for each failure, then for each warning. `pathOf` gives a file's path in the repository. */
export function githubAnnotations(suites: readonly Suite[], pathOf: (file: string) => string | undefined): string {
  const cases = suites.flatMap(({ name, cases, warnings = [] }) =>
    [...cases, ...warnings].map((each) => ({ ...each, name: `${name}: ${each.name}` })),
  );
  return [...cases.filter(isFailure), ...cases.filter(({ status }) => status === 'warning')]
    .slice(0, MAX_ANNOTATIONS)
    .map((each) => commandOf(each, each.file === undefined ? undefined : pathOf(each.file)))
    .join('');
}

function commandOf({ name, status, line, message, details }: TestCase, file: string | undefined): string {
  const properties = Object.entries({ ...(file !== undefined && { file, line }), title: name })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${legible(String(value)).replace(/[%:,]/g, encodeURIComponent)}`);
  const text = [message, ...details].map(legible).join('\n').replace(/[%\n]/g, encodeURIComponent);
  return `::${status === 'warning' ? 'warning' : 'error'} ${properties.join(',')}::${text}\n`;
}
