/** A place in a query's text. Both numbers start at 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

/** A query is malformed, uses something unsupported, or cannot be evaluated on the data. */
export class PromqlError extends Error {
  override readonly name = 'PromqlError';

  constructor(
    reason: string,
    readonly position?: Position,
  ) {
    super(position ? `${reason} (${describePosition(position)} of the query)` : reason);
  }
}

function describePosition({ line, column }: Position): string {
  return line === 1 ? `column ${column}` : `line ${line}, column ${column}`;
}
