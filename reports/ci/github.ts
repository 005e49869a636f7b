import { escapeControls } from '../text/printable.ts';
import { placeOf, type Suite, type TestCase, troublesIn } from './suite.ts';

/** GitHub shows this many errors for a step, and as many warnings. */
const MAX_ANNOTATIONS = 10;

/** Workflow commands for the failures, then for the warnings. `pathOf` gives a file's path in the repository. */
export function githubAnnotations(suites: readonly Suite[], pathOf: (file: string) => string | undefined): string {
  return troublesIn(suites)
    .flatMap((cases) => inPriorityOrder(cases.map((each) => ({ ...each, name: `${each.suite}: ${each.name}` }))))
    .map((each) => commandOf(each, each.file === undefined ? undefined : pathOf(each.file)))
    .join('');
}

/** What could not run comes first, then one case of each file before any file's second, and a line's repeats last. */
function inPriorityOrder(cases: readonly TestCase[]): readonly TestCase[] {
  if (cases.length <= MAX_ANNOTATIONS) return cases;
  const inTurns = (all: readonly TestCase[], keyOf: (each: TestCase) => string) => {
    const taken = new Map<string, number>();
    const turns = all.map((each) => {
      const turn = (taken.get(keyOf(each)) ?? 0) + 1;
      taken.set(keyOf(each), turn);
      return { each, turn };
    });
    return turns.sort((a, b) => a.turn - b.turn).map(({ each }) => each);
  };
  const errorsFirst = cases.toSorted((a, b) => Number(b.status === 'error') - Number(a.status === 'error'));
  const chosen = inTurns(inTurns(errorsFirst, placeOf), ({ file, name }) => file ?? name).slice(0, MAX_ANNOTATIONS);
  const last = chosen.pop() as TestCase;
  return [
    ...chosen,
    { ...last, details: [...(last.details ?? []), `The log has ${cases.length - MAX_ANNOTATIONS} more.`] },
  ];
}

function commandOf({ name, status, line, message, details = [] }: TestCase, file: string | undefined): string {
  const properties = Object.entries({ ...(file !== undefined && { file, line }), title: name })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${escapeControls(String(value)).replace(/[%:,]/g, encodeURIComponent)}`);
  const text = [message, ...details].map(escapeControls).join('\n').replace(/[%\n]/g, encodeURIComponent);
  return `::${status === 'warning' ? 'warning' : 'error'} ${properties.join(',')}::${text}\n`;
}
