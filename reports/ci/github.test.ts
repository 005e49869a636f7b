import { expect, test } from 'vitest';
import { workflowCommandsIn } from '../testing/readers.ts';
import { githubAnnotations } from './github.ts';

const failures = (file, count, status = 'failed') =>
  Array.from({ length: count }, (_, at) => ({
    name: `check ${at}`,
    status,
    file,
    line: at + 1,
    message: 'no',
    details: [],
  }));

test('of more than ten errors, every file gets one, and what could not run comes first', () => {
  const cases = [...failures('a.yaml', 30), ...failures('b.yaml', 1), ...failures('c.yaml', 1, 'error')];
  const printed = githubAnnotations([{ name: 'all', cases }], (file) => file);
  expect(workflowCommandsIn(printed).map(({ file }) => file)).toEqual([
    'c.yaml',
    'a.yaml',
    'b.yaml',
    ...Array(7).fill('a.yaml'),
  ]);
  expect(printed).toContain('The log has 22 more.');
});
