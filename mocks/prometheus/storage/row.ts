/**
 * The values of one scrape. Most are bucket counts, so a row is usually 32-bit cells: a cell that is not negative is
 * the value, and a negative one points to the two halves of a double at the end of the row.
 */
export type Row = Int32Array | Float64Array;

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);

/** Copies the values without loss, into `spare` if that has the right shape. */
export function packRow(values: Float64Array, spare: Row | undefined): Row {
  const width = values.length;
  let length = width;
  for (let column = 0; column < width; column++) {
    if (!fitsCell(values[column] as number)) length += 2;
  }
  if (length >= 2 * width) {
    const row = spare instanceof Float64Array && spare.length === width ? spare : new Float64Array(width);
    row.set(values);
    return row;
  }

  const row = spare instanceof Int32Array && spare.length >= length ? spare : new Int32Array(length);
  let free = width;
  for (let column = 0; column < width; column++) {
    const value = values[column] as number;
    if (fitsCell(value)) {
      row[column] = value;
      continue;
    }
    double[0] = value;
    row[column] = -free;
    row[free++] = halves[0] as number;
    row[free++] = halves[1] as number;
  }
  return row;
}

export function readRow(row: Row, column: number): number {
  const cell = row[column] as number;
  if (cell >= 0 || row instanceof Float64Array) return cell;
  halves[0] = row[-cell] as number;
  halves[1] = row[1 - cell] as number;
  return double[0] as number;
}

export function rowHolds(row: Row, values: Float64Array): boolean {
  for (let column = 0; column < values.length; column++) {
    if (!Object.is(readRow(row, column), values[column])) return false;
  }
  return true;
}

function fitsCell(value: number): boolean {
  return value > 0 ? (value | 0) === value : Object.is(value, 0);
}
