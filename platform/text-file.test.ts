import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { InputError } from './problems.ts';
import { readTextFile } from './text-file.ts';

const folder = mkdtempSync(join(tmpdir(), 'weighbridge-text-'));
afterAll(() => rmSync(folder, { recursive: true }));

function read(bytes, maxBytes = 1_000_000) {
  writeFileSync(join(folder, 'file'), bytes);
  return readTextFile(join(folder, 'file'), maxBytes);
}

// Long enough that characters are cut between the pieces of a read.
const TEXT = 'name: é 🚚\r\n'.repeat(20_000);

test.each([
  ['UTF-8', (text) => Buffer.from(text)],
  ['UTF-16LE', (text) => Buffer.from(text, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(text, 'utf16le').swap16()],
])('decodes %s with or without a byte order mark', (_, encode) => {
  expect(read(encode(TEXT))).toBe(TEXT);
  expect(read(encode(`\ufeff${TEXT}`))).toBe(TEXT);
});

test('takes an empty file, and one at the limit', () => {
  expect([read(''), read('abcd', 4)]).toEqual(['', 'abcd']);
});

test.each([
  ['no such file', () => readTextFile(join(folder, 'absent'), 10)],
  ['is a directory', () => readTextFile(folder, 10)],
  ['is larger than the limit of 4 bytes', () => read('abcde', 4)],
  ['is not valid UTF-8 text', () => read(Buffer.from('café', 'latin1'))],
  ['is not text', () => read('some text\0and more')],
  ['is compressed with gzip', () => read(gzipSync('text'))],
])('refuses with "%s"', (message, action) => {
  expect(action).toThrow(InputError);
  expect(action).toThrow(message);
});
