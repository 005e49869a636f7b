const MAX_QUOTED_CHARACTERS = 60;

/** One row is wrong, and the rows after it can still be read. */
export class BadRow extends Error {
  constructor(
    message: string,
    public column?: string,
  ) {
    super(message);
  }
}

/** A user's cell, short and with no control characters, for a message. */
export function quoteCell(cell: string): string {
  const shown = cell.length > MAX_QUOTED_CHARACTERS ? `${cell.slice(0, MAX_QUOTED_CHARACTERS)}…` : cell;
  return JSON.stringify(shown).replace(/\p{Cc}/gu, '?');
}
