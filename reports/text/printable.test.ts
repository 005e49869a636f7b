import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hostileText } from '../testing/hostile-text.ts';
import { workflowCommandsIn } from '../testing/readers.ts';
import { printable } from './printable.ts';

test('no text becomes a command in a CI log, wherever its line is wrapped', () => {
  expect(workflowCommandsIn('  ::error::x\na ##[error]x')).toHaveLength(2);
  fc.assert(
    fc.property(hostileText, (text) => {
      expect(workflowCommandsIn(printable(text).replaceAll(' ', '\n'))).toEqual([]);
    }),
  );
});

test('JSON keeps its meaning', () => {
  fc.assert(fc.property(hostileText, (text) => JSON.parse(printable(JSON.stringify(text))) === text));
});

test.each(['::1', '::ffff:10.0.0.1', 'fd00::add', 'job::rate5m', '## 模型 😀'])('%s stays as it is', (text) => {
  expect(printable(text)).toBe(text);
});
