import { expect, test } from 'vitest';
import { EnvironmentError, InputError, UsageError } from '../../../platform/problems.ts';
import { printError } from './command.ts';

function printed(error, verbose = false) {
  let text = '';
  const code = printError(error, { write: (piece) => (text += piece) }, { verbose });
  return [code, text];
}

test('lists each problem once, with its place', () => {
  const problem = { file: 'a.yaml', line: 3, field: 'seed', message: 'is no number' };
  expect(printed(new InputError([problem, problem, { file: 'b\x1b.yaml', message: 'is empty' }]))).toEqual([
    2,
    'a.yaml:3: seed: is no number\nb\\u001b.yaml: is empty\n2 problems\n',
  ]);
});

test('tells usage, the environment and a bug apart', () => {
  expect(printed(new UsageError('nothing to run'))).toEqual([2, 'error: nothing to run\n']);
  expect(printed(new EnvironmentError('the disk is full'))).toEqual([3, 'error: the disk is full\n']);
  expect(printed(new TypeError('oops'))).toEqual([3, expect.stringMatching(/^internal error: oops\n.*--verbose.*\n$/)]);
});

test('shows the stack when verbose', () => {
  expect(printed(new TypeError('oops'), true)[1]).toMatch(/\n +at .*command\.test\.ts/);
});
