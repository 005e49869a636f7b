export interface TraceFormat {
  readonly name: string;
  /** The time, the prompt tokens and the output tokens. */
  readonly columns: readonly [string, string, string];
  /** Not read, but a row that ends before one of them has lost a cell. */
  readonly otherColumns?: readonly string[];
  /** Microseconds in one unit of the time column. Absent where it holds dates. */
  readonly timeUnitMicroseconds?: number;
}

export const TRACE_FORMATS: readonly TraceFormat[] = [
  // The files of 2023 and 2024 differ only in how they spell a date.
  { name: 'azure', columns: ['TIMESTAMP', 'ContextTokens', 'GeneratedTokens'] },
  {
    name: 'burstgpt',
    columns: ['Timestamp', 'Request tokens', 'Response tokens'],
    otherColumns: ['Model', 'Total tokens', 'Log Type'],
    timeUnitMicroseconds: 1_000_000,
  },
  { name: 'mooncake', columns: ['timestamp', 'input_length', 'output_length'], timeUnitMicroseconds: 1000 },
];

/** A column's name without its case, spaces and punctuation. */
export function plainName(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

/** The format that has the most of its columns among `names`, and those that it lacks. */
export function closestFormat(names: readonly string[]): { format: TraceFormat; missing: string[] } {
  const present = new Set(names.map(plainName));
  return TRACE_FORMATS.map((format) => ({
    format,
    missing: format.columns.filter((column) => !present.has(plainName(column))),
  })).reduce((best, next) => (next.missing.length < best.missing.length ? next : best));
}

/** Why `names` are not those of any format. */
export function describeUnknownColumns(names: readonly string[]): string {
  const { format, missing } = closestFormat(names);
  if (missing.length === 1) return `has no column "${missing[0]}", which the ${format.name} format needs`;
  const known = TRACE_FORMATS.map(({ name, columns }) => `${columns.join(', ')} (${name})`);
  return `is in no known format; a trace has the columns ${known.join('; or ')}`;
}
