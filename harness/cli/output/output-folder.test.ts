import { execFileSync, spawn } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { filesIn } from '../../../testing/cli/shards.ts';
import { OutputFolder, writeOutputFile } from './output-folder.ts';

test('a failure halfway leaves the earlier file, and is not blamed on the disk', () => {
  const folder = folderWith({ 'a.csv': 'old' });
  function* pieces() {
    yield 'x'.repeat(100_000);
    throw new TypeError('a bug');
  }
  expect(() => new OutputFolder(folder).write('a.csv', pieces())).toThrow(TypeError);
  expect(filesIn(folder)).toEqual({ 'a.csv': 'old' });
});

test('neither the draft of a killed run nor the longest name is in the way', () => {
  const [folder, name] = [folderWith({ [`.weighbridge-${process.pid}.tmp`]: 'part' }), 'a'.repeat(255)];
  new OutputFolder(folder).write(name, ['a', 'b']);
  expect(filesIn(folder)).toEqual({ [name]: 'ab' });
});

test('a link in the folder does not lead out of it, but one that --out itself names is followed', () => {
  const [folder, elsewhere] = [folderWith(), folderWith({ a: 'old', b: 'old' })];
  for (const name of ['a', 'b']) symlinkSync(join(elsewhere, name), join(folder, name));
  new OutputFolder(folder).write('a', ['new']);
  writeOutputFile(join(folder, 'b'), ['new']);
  expect(filesIn(elsewhere)).toEqual({ a: 'old', b: 'new' });
});

test('a pipe is never replaced by a file', async () => {
  const folder = folderWith();
  const pipe = join(folder, 'pipe');
  execFileSync('mkfifo', [pipe]);
  expect(() => new OutputFolder(folder).write('pipe', ['a'])).toThrow('a device or a pipe is in the way');
  const reader = spawn('cat', [pipe]);
  writeOutputFile(pipe, ['a', 'b']);
  expect(await text(reader.stdout)).toBe('ab');
  expect([readdirSync(folder), lstatSync(pipe).isFIFO()]).toEqual([['pipe'], true]);
});

test('a name that Windows keeps for a device is not given out', () => {
  const folder = new OutputFolder(folderWith());
  expect(['NUL', 'com1', 'console'].map((name) => folder.claimStem(name))).toEqual([
    'nul-scenario',
    'com1-scenario',
    'console',
  ]);
});

test('an added file that its user has edited is kept, and the new one takes the next name', () => {
  const folder = new OutputFolder(folderWith({ 'case.yaml': 'edited' }));
  expect(['found', 'found', 'other'].map((text) => folder.add('case', '.yaml', text))).toEqual([
    'case-2.yaml',
    'case-2.yaml',
    'case-3.yaml',
  ]);
  expect(readFileSync(join(folder.path, 'case.yaml'), 'utf8')).toBe('edited');
  expect(readFileSync(join(folder.path, 'case-2.yaml'), 'utf8')).toBe('found');
});
