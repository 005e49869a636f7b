import { expect, test } from 'vitest';
import { expectGolden, libraryUnder } from './results.ts';

test('the library gives its golden results under analyzer', async () => {
  const results = await libraryUnder('analyzer');
  const failures = results.flatMap(({ file, expectations }) =>
    expectations
      .filter(({ passed }) => !passed)
      .map(({ line, expected, saw }) => `${file}:${line}: expected ${expected}, saw ${saw}`),
  );
  expect(failures).toEqual([]);
  expect(results.filter(({ status }) => status !== 'passed').map(({ name }) => name)).toEqual([]);
  await expectGolden(results, 'analyzer');
});
