import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../testing/cli/command-line.ts';
import { readInputFiles } from './files.ts';

test('a folder gives each YAML file once, folder by folder, through links and with the broken ones', () => {
  const names = ['a-b.yaml', 'a/z.YML', 'a/notes.txt', '.hidden/x.yaml', 'a/.x.yaml', 'node_modules/x.yaml'];
  const folder = folderWith(Object.fromEntries(names.map((name) => [name, ''])));
  symlinkSync(folderWith({ 'far.yaml': '' }), join(folder, 'linked'));
  symlinkSync(folder, join(folder, 'a/loop'));
  symlinkSync(join(folder, 'a'), join(folder, 'twin'));
  symlinkSync(join(folder, 'absent'), join(folder, 'broken.yaml'));
  const found = [];
  expect(readInputFiles([folder, join(folder, 'a')], ({ path }) => found.push(relative(folder, path)))).toEqual([]);
  expect(found).toEqual(['a/z.YML', 'a-b.yaml', 'broken.yaml', 'linked/far.yaml']);
});
