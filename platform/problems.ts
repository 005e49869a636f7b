/** One thing wrong with a user's input, and where. */
export interface Problem {
  readonly file: string;
  readonly line?: number;
  readonly column?: number;
  /** Such as `events[2].pod`. */
  readonly field?: string;
  readonly message: string;
  /** Further lines, such as a script's traceback. */
  readonly details?: readonly string[];
}

export function describeProblem({ file, line, column, field, message }: Problem): string {
  const place = [file, line, line === undefined ? undefined : column].filter((part) => part !== undefined).join(':');
  return `${place}: ${field ? `${field}: ` : ''}${message}`;
}

/** The user's input is wrong. Commands list the problems and exit with 2. */
export class InputError extends Error {
  override name = 'InputError';

  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(describeProblem).join('\n'));
  }
}

/** The error for one problem, at a file or a place in it. */
export const refusal = (place: string | Omit<Problem, 'message'>, message: string) =>
  new InputError([{ ...(typeof place === 'string' ? { file: place } : place), message }]);

export function refuseAny(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new InputError(problems);
}

/** The command line asks for something that cannot be done. Commands exit with 2. */
export class UsageError extends Error {}

/** Something around the product failed, such as a missing program or a full disk. Commands exit with 3. */
export class EnvironmentError extends Error {
  override name = 'EnvironmentError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
