import { PromqlError } from './promql/error.ts';
import type { QuerySpan } from './promql/expression.ts';
import { numberLiteral, parseLabelNumber } from './promql/literals.ts';
import { type Expression, parsePromql } from './promql/parse.ts';
import type { LabelFilter } from './storage/store.ts';

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/;
const DURATION = /^(?:\d+y)?(?:\d+w)?(?:\d+d)?(?:\d+h)?(?:\d+m)?(?:\d+s)?(?:\d+ms)?$/;
const MAX_VALUE_LENGTH = 64;

/** The API's `bad_data`: the request is wrong whatever the data. */
export class BadData extends Error {}

export const invalid = (name: string, reason: string) => new BadData(`invalid parameter "${name}": ${reason}`);

/** The parameters of one request to the HTTP API. An empty one counts as left out. */
export class ApiParameters {
  constructor(private readonly form: URLSearchParams) {}

  text(name: string): string {
    return this.form.get(name) ?? '';
  }

  timeMs(name: string, defaultMs?: number): number {
    const text = this.text(name);
    if (text === '' && defaultMs !== undefined) return defaultMs;
    return this.read(name, 'timestamp', () => Math.round((parseLabelNumber(text) ?? dateMs(text) / 1000) * 1000));
  }

  durationMs(name: string): number {
    const text = this.text(name);
    const withUnits = () => (text !== '' && DURATION.test(text) ? numberLiteral(text, { line: 1, column: 1 }) : NaN);
    return this.read(name, 'duration', () => Math.round((parseLabelNumber(text) ?? withUnits()) * 1000));
  }

  /** 0 means no limit. */
  limit(): number {
    const text = this.text('limit');
    if (!/^\d*$/.test(text)) throw invalid('limit', 'expected a whole number, 0 or more');
    return Number(text) || Infinity;
  }

  expression(span?: QuerySpan): Expression {
    if (this.text('timeout') !== '') this.durationMs('timeout');
    if (this.text('lookback_delta') !== '') throw invalid('lookback_delta', 'not supported by the embedded Prometheus');
    return parseAs('query', this.text('query'), span);
  }

  selectors(): (readonly LabelFilter[])[] {
    return this.form.getAll('match[]').map((text) => {
      const selector = parseAs('match[]', text);
      const isPlain = selector.kind === 'selector' && !selector.offsetMs && selector.pinnedMs === undefined;
      if (!isPlain) throw invalid('match[]', 'expected a series selector');
      return selector.matchers;
    });
  }

  private read(name: string, noun: string, parseMs: () => number): number {
    const text = this.text(name);
    const ms = text.length <= MAX_VALUE_LENGTH ? parseMs() : NaN;
    if (Number.isSafeInteger(ms)) return ms;
    throw invalid(name, `cannot parse ${JSON.stringify(text.slice(0, MAX_VALUE_LENGTH))} to a valid ${noun}`);
  }
}

function dateMs(text: string): number {
  const [, day] = RFC_3339.exec(text) ?? [];
  // JavaScript would read 30 February as a day in March.
  return day !== undefined && new Date(day).toJSON()?.startsWith(day) ? Date.parse(text) : NaN;
}

function parseAs(name: string, text: string, span?: QuerySpan): Expression {
  try {
    return parsePromql(text, span);
  } catch (error) {
    throw error instanceof PromqlError ? invalid(name, error.message) : error;
  }
}
