/** One verdict of any command, as CI systems want it. */
export interface TestCase {
  readonly name: string;
  /** A `warning` fails nothing. */
  readonly status: 'passed' | 'warning' | 'failed' | 'skipped' | 'error';
  readonly file?: string;
  readonly line?: number;
  readonly message: string;
  /** Further lines, such as the command that replays it. */
  readonly details?: readonly string[];
}

/** The cases of one scenario, or of one rule of a route. */
export interface Suite {
  readonly name: string;
  /** What was tested, such as the analyzer and the environment. */
  readonly properties: Readonly<Record<string, string>>;
  readonly cases: readonly TestCase[];
  /** Shown beside the cases, and not counted among them. */
  readonly warnings?: readonly TestCase[];
}

export const isFailure = ({ status }: Pick<TestCase, 'status'>) => status === 'failed' || status === 'error';

/** The failures and the warnings, each with the name of its suite. */
export function troublesIn(suites: readonly Suite[]) {
  const all = suites.flatMap(({ name, cases, warnings = [] }) =>
    [...cases, ...warnings].map((each) => ({ ...each, suite: name })),
  );
  return [all.filter(isFailure), all.filter(({ status }) => status === 'warning')];
}

/** Such as `chat.yaml:24`, or empty. */
export const placeOf = ({ file, line }: TestCase) => [file, line].filter((part) => part !== undefined).join(':');

/** The least that fails a command. */
export type FailOn = 'error' | 'warning';
