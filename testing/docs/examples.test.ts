import { existsSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { packagePath } from '../../platform/installation.ts';
import { weighbridge } from '../cli/command-line.ts';
import { FINDS_A_FAULT, ONLY_PARSED, REACHES_OUT, SHRINKING } from './exceptions.ts';
import { commandsIn, PAGES, type Snippet } from './pages.ts';
import { READERS_FILES, SMALL_SCENARIO } from './readers-files.ts';
import { argumentsOf, enterFolderWith, parseOnly, shell } from './terminal.ts';

const BACKEND_KEYS = ['series', 'gpu', 'model'];
const examplesIn = (snippet: Snippet) => commandsIn(snippet).filter(({ isSynopsis }) => !isSynopsis);
const fileNameOf = ({ introduction }: Snippet) => /`([\w-]+\.(?:yaml|py))`/.exec(introduction)?.[1];
const isCheck = ({ language, text }: Snippet) => language === 'inline' && text.startsWith('{ check:');

/** Workflows have a test of their own, and the other kind of YAML is Prometheus's. */
const isScenario = ({ language, text }: Snippet) => language === 'yaml' && !/^(jobs|scrape_configs):/m.test(text);

const exits = ({ code, stdout, stderr }, expected: number, place: string) =>
  expect(code, `${place}\n${stdout}${stderr}`).toBe(expected);

/** A fragment replaces keys of a small scenario, or of its backend. */
function scenarioAround(fragment): string {
  const { expect: _checks, ...small } = { ...parse(SMALL_SCENARIO), duration: '2m' };
  const isOfBackend = Object.keys(fragment).every((key) => BACKEND_KEYS.includes(key));
  return stringify({ ...small, ...(isOfBackend ? { backends: [{ ...small.backends[0], ...fragment }] } : fragment) });
}

async function runScenario(snippet: Snippet, place: string) {
  const content = parse(snippet.text);
  const file = fileNameOf(snippet) ?? 'example.yaml';
  writeFileSync(file, 'version' in content ? snippet.text : scenarioAround(content));
  exits(await weighbridge('run', file), 0, place);
}

async function validateCheck({ text }: Snippet, place: string) {
  writeFileSync('example.yaml', scenarioAround({ expect: [parse(text)] }));
  exits(await weighbridge('validate', 'example.yaml'), 0, place);
}

async function runCommand({ command, comment }, place: string) {
  if (command.startsWith('mkdir')) return shell(command);
  const args = argumentsOf(command);
  exits(await parseOnly(...args), 0, place);
  if (ONLY_PARSED.some(({ commands }) => commands.includes(command))) return;
  expect(command, `${place} must be listed in ONLY_PARSED`).not.toMatch(REACHES_OUT);
  const shrinking = SHRINKING.flatMap(([pattern, options]) => (pattern.test(command) ? options.split(' ') : []));
  const fails = comment.startsWith('fails') || FINDS_A_FAULT.includes(command);
  exits(await weighbridge(...args, ...shrinking), fails ? 1 : 0, place);
}

const pagesWithExamples = PAGES.filter(({ snippets }) =>
  snippets.some((snippet) => isScenario(snippet) || isCheck(snippet) || examplesIn(snippet).length > 0),
);

test.each(pagesWithExamples)('$path can be followed from top to bottom', async ({ path, snippets }) => {
  enterFolderWith(READERS_FILES[path] ?? {});
  for (const snippet of snippets) {
    const place = `${path}:${snippet.line}`;
    if (snippet.language === 'python') writeFileSync(fileNameOf(snippet), snippet.text);
    if (isScenario(snippet)) await runScenario(snippet, place);
    if (isCheck(snippet)) await validateCheck(snippet, place);
    for (const example of examplesIn(snippet)) await runCommand(example, `${place} ${example.command}`);
  }
});

test('every exception is still needed, and names a test that exists', () => {
  const shown = PAGES.flatMap(({ snippets }) => snippets.flatMap(examplesIn)).map(({ command }) => command);
  const listed = [...ONLY_PARSED.flatMap(({ commands }) => commands), ...FINDS_A_FAULT];
  expect(listed.filter((command) => !shown.includes(command))).toEqual([]);
  expect(ONLY_PARSED.filter(({ coveredBy }) => !existsSync(packagePath(coveredBy)))).toEqual([]);
  expect(pagesWithExamples.map(({ path }) => path)).toEqual(expect.arrayContaining(Object.keys(READERS_FILES)));
});

test.each(PAGES)('$path has no command or scenario in a form that is passed over', ({ snippets }) => {
  for (const snippet of snippets.filter(({ language }) => language !== 'yaml')) {
    const calls = snippet.text.match(/(?<![\w/-])weighbridge(\.js)? +[a-z-]/g) ?? [];
    const found = commandsIn(snippet).filter(({ command }) => command.startsWith('weighbridge'));
    expect(found, snippet.text).toHaveLength(calls.length);
    if (snippet.language !== 'inline') expect(snippet.text).not.toMatch(/^(version|backends|load|events|expect):/m);
  }
});
