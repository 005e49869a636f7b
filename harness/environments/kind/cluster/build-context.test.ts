import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { folderWith } from '../../../../testing/cli/command-line.ts';
import { BuildContext } from './images.ts';

const FILES = {
  'package.json': '{}',
  'deploy/Dockerfile': 'FROM scratch',
  'dist/pod.js': 'import("./relay-AAAAAAAA.js");',
  'dist/relay-AAAAAAAA.js': 'import "./chunk-BBBBBBBB.js";',
  'dist/chunk-BBBBBBBB.js': 'work();',
};
const STALE = { 'dist/chunk-CCCCCCCC.js': 'old();' };
const contextOf = (changes = {}, base = 'node:22') => new BuildContext(folderWith({ ...FILES, ...changes }), base);

test('leaves out the chunks of earlier builds', () => {
  const folder = folderWith();
  contextOf(STALE).writeTo(folder);
  expect(readdirSync(`${folder}/dist`).sort()).toEqual(['chunk-BBBBBBBB.js', 'pod.js', 'relay-AAAAAAAA.js']);
  expect(contextOf(STALE).image).toBe(contextOf().image);
});

test('the tag changes with any file that counts, and with the base image', () => {
  const changed = Object.entries(FILES).map(([path, text]) => contextOf({ [path]: `${text} ` }));
  const contexts = [contextOf(), contextOf({}, 'node:24'), ...changed];
  expect(new Set(contexts.map(({ image }) => image)).size).toBe(contexts.length);
});
