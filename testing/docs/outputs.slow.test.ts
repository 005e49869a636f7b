import { execFile } from 'node:child_process';
import { expect, test } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { PAGES } from './pages.ts';

const SAMPLE = /(```console\n\$ weighbridge (.*)\n)[\s\S]*?```\n/g;

const outputOf = (command: string) =>
  new Promise((resolve) => {
    const args = [packagePath('dist/weighbridge.js'), ...command.split(' ')];
    execFile(process.execPath, args, { cwd: packagePath('.') }, (_failure, stdout) => resolve(stdout));
  });

test.each(PAGES.filter(({ text }) => text.includes('```console')))(
  'the sample outputs of $path are what the commands print',
  async ({ path, text }) => {
    let current = text;
    for (const [sample, opening, command] of text.matchAll(SAMPLE)) {
      const output = await outputOf(command);
      expect(output).not.toBe('');
      current = current.replace(sample, () => `${opening}${output}\`\`\`\n`);
    }
    expect(text.match(SAMPLE)).toHaveLength(text.split('```console').length - 1);
    await expect(current).toMatchFileSnapshot(packagePath(path), 'out of date: npm run golden');
  },
);
