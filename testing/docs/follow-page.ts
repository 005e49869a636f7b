import { writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { weighbridge } from '../cli/command-line.ts';
import { FINDS_A_FAULT, ONLY_PARSED, REACHES_OUT, SHRINKING } from './exceptions.ts';
import { commandsIn, PAGES, type Snippet } from './pages.ts';
import { READERS_FILES, SMALL_SCENARIO } from './readers-files.ts';
import { argumentsOf, enterFolderWith, parseOnly, shell } from './terminal.ts';

const BACKEND_KEYS = ['series', 'gpu', 'model'];
export const examplesIn = (snippet: Snippet) => commandsIn(snippet).filter(({ isSynopsis }) => !isSynopsis);
const fileNameOf = ({ introduction }: Snippet) => /`([\w-]+\.(?:yaml|py))`/.exec(introduction)?.[1];
const isCheck = ({ language, text }: Snippet) => language === 'inline' && text.startsWith('{ check:');

/** Workflows have a test of their own, and the other kind of YAML is Prometheus's. */
const isScenario = ({ language, text }: Snippet) => language === 'yaml' && !/^(jobs|scrape_configs):/m.test(text);

const exits = ({ code, stdout, stderr }, expected: number, place: string) =>
  expect(code, `${place}\n${stdout}${stderr}`).toBe(expected);

const FIRST_SCENARIO = PAGES.find(({ path }) => path === 'README.md').snippets.find(isScenario).text;

/** A recipe replaces keys of the README's scenario. Any other fragment replaces those of a small one, or of its backend. */
function scenarioAround(fragment, place: string): string {
  if (place.startsWith('docs/recipes.md')) return stringify({ ...parse(FIRST_SCENARIO), ...fragment });
  const { expect: _checks, ...small } = { ...parse(SMALL_SCENARIO), duration: '2m' };
  const isOfBackend = Object.keys(fragment).every((key) => BACKEND_KEYS.includes(key));
  return stringify({ ...small, ...(isOfBackend ? { backends: [{ ...small.backends[0], ...fragment }] } : fragment) });
}

async function runScenario(snippet: Snippet, place: string) {
  const content = parse(snippet.text);
  const file = fileNameOf(snippet) ?? 'example.yaml';
  writeFileSync(file, 'version' in content ? snippet.text : scenarioAround(content, place));
  exits(await weighbridge('run', file), 0, place);
}

async function validateCheck({ text }: Snippet, place: string) {
  writeFileSync('example.yaml', scenarioAround({ expect: [parse(text)] }, place));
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

export const pagesWithExamples = PAGES.filter(({ snippets }) =>
  snippets.some((snippet) => isScenario(snippet) || isCheck(snippet) || examplesIn(snippet).length > 0),
);

/** Does what the page says, in a folder that holds only its reader's files. */
export async function followPage({ path, snippets }) {
  enterFolderWith(READERS_FILES[path] ?? {});
  for (const snippet of snippets) {
    const place = `${path}:${snippet.line}`;
    if (snippet.language === 'python') writeFileSync(fileNameOf(snippet), snippet.text);
    if (isScenario(snippet)) await runScenario(snippet, place);
    if (isCheck(snippet)) await validateCheck(snippet, place);
    for (const example of examplesIn(snippet)) await runCommand(example, `${place} ${example.command}`);
  }
}
