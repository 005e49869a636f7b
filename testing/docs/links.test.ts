import { existsSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath, VERSION } from '../../platform/installation.ts';
import { PAGES } from './pages.ts';

const { scripts } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));

function resolves(link: string, from: string): boolean {
  const [file, anchor] = link.split('#');
  const target = file === '' ? from : posix.join(posix.dirname(from), file);
  if (anchor === undefined) return existsSync(packagePath(target));
  return PAGES.some(({ path, anchors }) => path === target && anchors.includes(anchor));
}

test.each(PAGES)('the links and npm scripts of $path exist', ({ path, links, text }) => {
  expect(links.filter((link) => !link.startsWith('https://') && !resolves(link, path))).toEqual([]);
  const named = Array.from(text.matchAll(/npm\s+run\s+(?:-s )?([\w:-]*\w)/g), ([, name]) => name);
  expect(named.filter((name) => !(name in scripts))).toEqual([]);
});

test("the README's table has every page", () => {
  const [readme, ...pages] = PAGES;
  const table = readme.text.match(/^\|.*/gm).join();
  expect(pages.map(({ path }) => path).filter((path) => !table.includes(`(${path})`))).toEqual([]);
});

test('the changelog starts with this version, and every image and tarball that we name is of it', () => {
  expect(PAGES[1].text.match(/^## (.*)/m)[1]).toBe(VERSION);
  const deployed = ['Dockerfile', 'analyzer.yaml'].map((name) => readFileSync(packagePath(`deploy/${name}`), 'utf8'));
  const named = [...deployed, ...PAGES.map(({ text }) => text)].join().match(/(?<=weighbridge[:-])\d+\.\d+\.\d+/g);
  expect(new Set(named)).toEqual(new Set([VERSION]));
});
