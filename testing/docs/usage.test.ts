import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../harness/cli/main.ts';
import { packagePath } from '../../platform/installation.ts';
import { commandsIn, PAGES, table } from './pages.ts';
import { parseOnly } from './terminal.ts';

async function optionsOf(name: string) {
  const { command } = await parseOnly(name, '--help');
  expect(command, `the command ${name}`).toBeDefined();
  return { own: command.options.filter(({ hidden }) => !hidden), all: [...command.options, ...command.parent.options] };
}

const synopses = PAGES.flatMap(({ snippets }) => snippets.flatMap(commandsIn)).filter(({ isSynopsis }) => isSynopsis);

test.each([...new Set(synopses.map(({ command }) => command))])('%s is true to the options', async (synopsis) => {
  const { all } = await optionsOf(synopsis.split(' ')[1]);
  for (const [, flag, value] of synopsis.matchAll(/(--[a-z\d-]+)( \w)?/g)) {
    expect(all.find(({ long }) => long === flag)?.required, `whether ${flag} takes a value`).toBe(value !== undefined);
  }
});

const lineOf = ({ flags, description }) => `${flags} ${description}`;

function optionTable(options, usersOf = undefined) {
  const rows = options.map(({ flags, description, argChoices, defaultValue }) => {
    const choices = argChoices?.length < 5 ? `: ${argChoices.map((choice) => `\`${choice}\``).join(', ')}` : '';
    const usual = ['string', 'number'].includes(typeof defaultValue) ? ` (default: ${defaultValue})` : '';
    return [
      `\`${flags}\``,
      description[0].toUpperCase() + description.slice(1) + choices + usual,
      ...(usersOf ? [usersOf(lineOf({ flags, description }))] : []),
    ];
  });
  return rows.length > 0 ? table(['Option', 'Meaning', ...(usersOf ? ['Commands'] : [])], rows) : '';
}

test('commands.md has a section for each command, with the options that it declares', async () => {
  const own = {};
  for (const { name } of COMMANDS) own[name] = (await optionsOf(name)).own;
  const all = Object.values(own).flat();
  const isShared = (option) => all.filter((other) => lineOf(other) === lineOf(option)).length > 1;
  const shared = [...new Map(all.filter(isShared).map((option) => [lineOf(option), option])).values()];

  const usersOf = (line) =>
    Object.keys(own)
      .filter((name) => own[name].map(lineOf).includes(line))
      .join(', ');

  const page = packagePath('docs/commands.md');
  const text = readFileSync(page, 'utf8').replace(
    /(<!-- options: (\w+) -->\n)(?:\|.*\n)*/g,
    (_, marker, name) =>
      marker +
      (name in own ? optionTable(own[name].filter((option) => !isShared(option))) : optionTable(shared, usersOf)),
  );
  for (const [name, options] of Object.entries(own)) {
    expect(text).toContain(`## ${name}\n\n    weighbridge ${name}`);
    if (options.length > 0) expect(text).toContain(`<!-- options: ${name} -->`);
  }
  await expect(text).toMatchFileSnapshot(page, 'out of date: npm run schema');
});
