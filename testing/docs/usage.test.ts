import { expect, test } from 'vitest';
import { COMMANDS } from '../../harness/cli/main.ts';
import { commandsIn, PAGES, pageNamed } from './pages.ts';
import { parseOnly } from './terminal.ts';

const flagsIn = (text: string): string[] => text.match(/(?<![\w-])--[a-z][a-z\d-]*/g) ?? [];

async function optionsOf(name: string) {
  const { command } = await parseOnly(name, '--help');
  expect(command, `the command ${name}`).toBeDefined();
  return { own: command.options, all: [...command.options, ...command.parent.options] };
}

const synopses = PAGES.flatMap(({ snippets }) => snippets.flatMap(commandsIn)).filter(({ isSynopsis }) => isSynopsis);

test.each([...new Set(synopses.map(({ command }) => command))])('%s is true to the options', async (synopsis) => {
  const { all } = await optionsOf(synopsis.split(' ')[1]);
  for (const [, flag, value] of synopsis.matchAll(/(--[a-z\d-]+)( \w)?/g)) {
    expect(all.find(({ long }) => long === flag)?.required, `whether ${flag} takes a value`).toBe(value !== undefined);
  }
});

test.each(COMMANDS)('commands.md has the options of $name, or links to them, and no others', async ({ name }) => {
  const section = pageNamed('commands.md')
    .text.split(/^## /m)
    .find((text) => text.startsWith(`${name}\n`));
  expect(section).toContain(`\n    weighbridge ${name}`);
  const { own, all } = await optionsOf(name);

  const tabled = flagsIn(section.match(/^\| `--[^|]*/gm)?.join() ?? '');
  expect(tabled.filter((flag) => !all.some(({ long }) => long === flag))).toEqual([]);

  const linked = Array.from(section.matchAll(/\]\(([\w-]+\.md)/g), ([, page]) => pageNamed(page).text);
  const described = flagsIn([section, ...linked].join());
  expect(own.filter(({ long, hidden }) => !hidden && !described.includes(long)).map(({ long }) => long)).toEqual([]);
});
