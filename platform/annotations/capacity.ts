import { valueAt } from '../json.ts';

/** Ours alone: a real TMM ignores it. */
export const CAPACITY_ANNOTATION = 'weighbridge/capacity-reduction';

export interface CapacityReduction {
  readonly percent: number;
  readonly connectionLimit: number;
}

/** Undefined when the text is not a capacity reduction. */
export function readCapacityReduction(text: string): CapacityReduction | undefined {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  const percent = valueAt(value, 'percent');
  const connectionLimit = valueAt(value, 'connectionLimit');
  if (typeof percent !== 'number' || percent < 0 || percent > 100) return undefined;
  if (typeof connectionLimit !== 'number' || !Number.isInteger(connectionLimit) || connectionLimit < 0)
    return undefined;
  return { percent, connectionLimit };
}

export function writeCapacityReduction({ percent, connectionLimit }: CapacityReduction): string {
  return JSON.stringify({ percent, connectionLimit });
}
