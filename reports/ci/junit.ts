import { escapeControls } from '../text/printable.ts';
import { placeOf, type Suite, type TestCase } from './suite.ts';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
const OUTCOME_TAGS = { failed: 'failure', error: 'error', skipped: 'skipped' } as const;

/** Times are 0, because a result holds no wall-clock value, and CI systems add up those that are missing as NaN. */
export function* junitXml(suites: readonly Suite[]): Generator<string> {
  const suiteName = distinctNames();
  const totals = countsOf(suites.flatMap(({ cases }) => cases));
  yield '<?xml version="1.0" encoding="UTF-8"?>\n';
  yield `<testsuites${attributes({ name: 'weighbridge', ...totals })}>\n`;
  for (const { name, properties, cases, warnings = [] } of suites) {
    const [classname, caseName] = [suiteName(name), distinctNames()];
    const own = { name: classname, ...countsOf(cases), skipped: having(cases, 'skipped'), file: cases[0]?.file };
    yield `  <testsuite${attributes(own)}>\n`;
    const lines = Object.entries(properties).map(
      ([name, value]) => `      <property${attributes({ name, value })}/>\n`,
    );
    if (lines.length > 0) yield `    <properties>\n${lines.join('')}    </properties>\n`;
    for (const each of cases) {
      const { file, line } = each;
      yield `    <testcase${attributes({ classname, name: caseName(each.name), file, line, time: 0 })}>\n`;
      yield `      ${outcomeOf(each)}\n    </testcase>\n`;
    }
    const warned = warnings.map(({ name, message }) => escaped(`warning: ${message} (${name})`));
    if (warned.length > 0) yield `    <system-err>${warned.join('\n')}</system-err>\n`;
    yield '  </testsuite>\n';
  }
  yield '</testsuites>\n';
}

function outcomeOf(each: TestCase): string {
  const { status, message, details = [] } = each;
  const text = [placeOf(each), status === 'warning' ? `warning: ${message}` : message, ...details]
    .filter(Boolean)
    .map(escaped)
    .join('\n');
  if (status === 'passed' || status === 'warning') return `<system-out>${text}</system-out>`;
  const tag = OUTCOME_TAGS[status];
  return `<${tag}${attributes({ message, type: tag === 'skipped' ? undefined : status })}>${text}</${tag}>`;
}

const having = (cases: readonly TestCase[], wanted: TestCase['status']) =>
  cases.filter(({ status }) => status === wanted).length;

function countsOf(cases: readonly TestCase[]) {
  return { tests: cases.length, failures: having(cases, 'failed'), errors: having(cases, 'error'), time: 0 };
}

/** Some CI systems keep only one of the cases that share a name. */
function distinctNames(): (name: string) => string {
  const copies = new Map<string, number>();
  return (wanted) => {
    let [name, copy] = [wanted, copies.get(wanted) ?? 1];
    while (copies.has(name)) name = `${wanted} (${++copy})`;
    copies.set(name, 1).set(wanted, copy);
    return name;
  };
}

function attributes(values: Record<string, string | number | undefined>): string {
  return Object.entries(values)
    .map(([name, value]) => (value === undefined ? '' : ` ${name}="${escaped(String(value))}"`))
    .join('');
}

const escaped = (text: string) =>
  escapeControls(text).replace(/[&<>"]/g, (character) => ENTITIES[character] ?? character);
