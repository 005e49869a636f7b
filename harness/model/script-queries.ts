/** A script that puts a time in its queries asks a new one in each cycle. */
const MAX_QUERIES = 1000;

export interface ScriptQuery {
  readonly query: string;
  asked: number;
  /** The times that it gave at least one series, other than of NaN. */
  answered: number;
  lastMs: number;
  /** Why Prometheus refused it, if it did. */
  error?: string;
}

/** What a custom script asked Prometheus. */
export class ScriptQueries {
  private readonly byText = new Map<string, ScriptQuery>();
  /** Set where a script has a data source of its own, whose queries nobody here sees. */
  isPartial = false;

  add(query: string, atMs: number, outcome: { isEmpty: boolean; error?: string }): void {
    const known = this.byText.get(query) ?? { query, asked: 0, answered: 0, lastMs: atMs };
    if (this.byText.size < MAX_QUERIES) this.byText.set(query, known);
    known.asked++;
    known.lastMs = Math.max(known.lastMs, atMs);
    if (!outcome.isEmpty) known.answered++;
    if (outcome.error !== undefined) known.error = outcome.error;
  }

  list(): ScriptQuery[] {
    return [...this.byText.values()];
  }
}
