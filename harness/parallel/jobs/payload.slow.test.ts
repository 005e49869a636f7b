import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { payloadOf } from './payload.ts';

test('too much input is refused', () => {
  const inputs = new Map([['/data/trace.csv', randomBytes(33 * 2 ** 20)]]);
  expect(() => payloadOf({ commands: [], workingFolder: '/', folders: [], inputs })).toThrow('32 MiB at most');
});
