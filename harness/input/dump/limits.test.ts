import { beforeEach, expect, test, vi } from 'vitest';
import { dumpOfText } from '../../../testing/inspect/dumps.ts';
import { DUMP_LIMITS, MIB } from './source.ts';

// Counting to the real limit takes seconds.
beforeEach(() => void vi.spyOn(DUMP_LIMITS, 'values', 'get').mockReturnValue(1000));

test.each([
  ['JSON', (count) => JSON.stringify({ kind: 'Pod', metadata: { name: 'a' }, spec: Array(count).fill(0) })],
  ['YAML', (count) => `kind: Pod\nmetadata:\n  name: a\nspec:\n${'- 0\n'.repeat(count)}`],
  ['YAML with braces', (count) => `---\n{kind: Pod, metadata: {name: a}, spec: [${'0,'.repeat(count)}]}`],
])('refuses %s of too many values', (_, textOf) => {
  expect(() => dumpOfText(textOf(1000), 'dump')).toThrow(/^dump:\d+: has more than the limit of 15 million values/);
  expect(dumpOfText(textOf(980), 'dump').objects).toHaveLength(1);
});

test('refuses YAML of over 32 MiB only where it has aliases or braces', () => {
  const start = `kind: Pod\nmetadata:\n  name: a\nspec:\n  a: ${'x'.repeat(32 * MIB)}\n`;
  expect(() => dumpOfText(`${start}  b: &b 1\n  c: *b\n`, 'dump')).toThrow(/^dump:\d+: is over the limit of 32 MiB/);
  expect(() => dumpOfText(`{kind: Pod, a: ${'x'.repeat(32 * MIB)}}`, 'dump')).toThrow('dump:1: is over the limit');
  expect(dumpOfText(start, 'dump').objects).toHaveLength(1);
});
