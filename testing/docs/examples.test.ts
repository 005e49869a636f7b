import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { FINDS_A_FAULT, ONLY_PARSED, SLOW_PAGES } from './exceptions.ts';
import { examplesIn, followPage, pagesWithExamples } from './follow-page.ts';
import { commandsIn, PAGES } from './pages.ts';
import { READERS_FILES } from './readers-files.ts';

const quickPages = pagesWithExamples.filter(({ path }) => !SLOW_PAGES.includes(path));

test.each(quickPages)('$path can be followed from top to bottom', followPage);

test('every exception is still needed, and names a test that exists', () => {
  const shown = PAGES.flatMap(({ snippets }) => snippets.flatMap(examplesIn)).map(({ command }) => command);
  const listed = [...ONLY_PARSED.flatMap(({ commands }) => commands), ...FINDS_A_FAULT];
  expect(listed.filter((command) => !shown.includes(command))).toEqual([]);
  expect(ONLY_PARSED.filter(({ coveredBy }) => !existsSync(packagePath(coveredBy)))).toEqual([]);
  expect(pagesWithExamples.map(({ path }) => path)).toEqual(
    expect.arrayContaining([...Object.keys(READERS_FILES), ...SLOW_PAGES]),
  );
});

test.each(PAGES)('$path has no command or scenario in a form that these tests would miss', ({ snippets }) => {
  for (const snippet of snippets.filter(({ language }) => language !== 'yaml')) {
    const calls = snippet.text.match(/(?<![\w/-])weighbridge(\.js)? +[a-z-]/g) ?? [];
    const found = commandsIn(snippet).filter(({ command }) => command.startsWith('weighbridge'));
    expect(found, snippet.text).toHaveLength(calls.length);
    if (snippet.language !== 'inline') expect(snippet.text).not.toMatch(/^(version|backends|load|events|expect):/m);
  }
});
