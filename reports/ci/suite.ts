/** One verdict of any command, as CI systems want it. */
export interface Case {
  readonly name: string;
  /** A `warning` fails nothing. */
  readonly status: 'passed' | 'warning' | 'failed' | 'skipped' | 'error';
  readonly file?: string;
  readonly line?: number;
  readonly message: string;
  /** Further lines, such as the command that replays it. */
  readonly details: readonly string[];
}

/** The cases of one scenario, or of one rule of a route. */
export interface Suite {
  readonly name: string;
  /** What was tested, such as the analyzer and the environment. */
  readonly properties: Readonly<Record<string, string>>;
  readonly cases: readonly Case[];
}

export const isFailure = ({ status }: Pick<Case, 'status'>) => status === 'failed' || status === 'error';

/** Such as `chat.yaml:24`, or empty. */
export const placeOf = ({ file, line }: Case) => [file, line].filter((part) => part !== undefined).join(':');
