import { type Position, PromqlError } from './error.ts';

const UNIT_MS = { y: 31_536e6, w: 6048e5, d: 864e5, h: 36e5, m: 6e4, s: 1e3, ms: 1 };
const DURATION = /^(?:\d+(?:ms|[ywdhms]))+$/;
const ESCAPE_OR_TEXT = /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-7]{3}|.?)|[^\\]+/gs;
const CONTROL_ESCAPES: Readonly<Record<string, number>> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13, '\\': 92 };

/** An unsigned number as the grammar accepts it. A duration counts in seconds. */
export function numberLiteral(text: string, position: Position): number {
  if (DURATION.test(text)) {
    const parts = [...text.matchAll(/(\d+)(\D+)/g)];
    return parts.reduce((ms, [, count, unit]) => ms + Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS], 0) / 1000;
  }
  const digits = text.replaceAll('_', '').toLowerCase();
  if (digits === 'inf') return Number.POSITIVE_INFINITY;
  const value = /^0[0-7]+$/.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  if (value === Number.POSITIVE_INFINITY) throw new PromqlError(`the number ${text} is out of range`, position);
  return value;
}

/** Follows Go: `\x` and octal escapes are bytes of UTF-8, and backquotes escape nothing. */
export function stringLiteral(text: string, position: Position): string {
  const quote = text.charAt(0);
  const body = text.slice(1, -1);
  const unterminated = () => new PromqlError('unterminated string', position);
  if (text.length < 2 || !text.endsWith(quote)) throw unterminated();
  if (quote === '`' || !body.includes('\\')) return body;

  const pieces = [...body.matchAll(ESCAPE_OR_TEXT)].map(([piece]) => {
    if (piece === '\\') throw unterminated();
    const bytes = piece.startsWith('\\') ? escapedBytes(piece.slice(1), quote) : Buffer.from(piece);
    if (bytes) return bytes;
    throw new PromqlError(`unknown escape sequence ${piece}; a regular expression needs \\${piece}`, position);
  });
  return Buffer.concat(pieces).toString();
}

function escapedBytes(code: string, quote: string): Buffer | undefined {
  if (code === quote) return Buffer.from(quote);
  if (code.length === 1) {
    const byte = CONTROL_ESCAPES[code];
    return byte === undefined ? undefined : Buffer.of(byte);
  }
  const value = /^\d/.test(code) ? Number.parseInt(code, 8) : Number.parseInt(code.slice(1), 16);
  if (!/^u/i.test(code)) return value <= 0xff ? Buffer.of(value) : undefined;
  const isSurrogate = value >= 0xd800 && value <= 0xdfff;
  return value <= 0x10ffff && !isSurrogate ? Buffer.from(String.fromCodePoint(value)) : undefined;
}

/** Reads a label such as `le` as Go reads a float. */
export function parseLabelNumber(text: string): number | undefined {
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

/** The shortest digits that identify the value, never with an exponent. */
export function formatLabelNumber(value: number): string {
  if (Number.isNaN(value)) return 'NaN';
  if (!Number.isFinite(value)) return value > 0 ? '+Inf' : '-Inf';
  if (value < 0 || Object.is(value, -0)) return `-${formatLabelNumber(-value)}`;
  const [mantissa = '', exponent] = String(value).split('e');
  if (exponent === undefined) return mantissa;
  const digits = mantissa.replace('.', '');
  const power = Number(exponent);
  return power > 0 ? digits.padEnd(power + 1, '0') : `0.${'0'.repeat(-power - 1)}${digits}`;
}
