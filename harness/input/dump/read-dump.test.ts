import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { dumpOfText } from '../../../testing/inspect/dumps.ts';
import { readDump } from './read-dump.ts';
import { MIB } from './source.ts';

const text = readFileSync(new URL('fixtures/list.json', import.meta.url), 'utf8');
const fromInput = (...chunks) => readDump(['-'], Readable.from(chunks));

function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-dump-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const utf16 = () => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');

test.each(
  Object.entries({
    'UTF-8 with a byte order mark': Buffer.from(`\ufeff${text}`),
    "PowerShell's UTF-16": utf16(),
    'big-endian UTF-16 with no mark': utf16().subarray(2).swap16(),
    gzip: gzipSync(text),
    'UTF-16 in gzip': gzipSync(utf16()),
  }),
)('standard input may be %s', async (_, bytes) => {
  expect(await fromInput(bytes.subarray(0, 1), bytes.subarray(1))).toEqual(dumpOfText(text, 'standard input'));
});

test('a pipe is read like a file', async () => {
  const pipe = join(folderOf({}), 'pipe');
  execFileSync('mkfifo', [pipe]);
  const [dump] = await Promise.all([readDump([pipe]), writeFile(pipe, text)]);
  expect(dump.objects).toHaveLength(6);
});

test('a folder is read in order and without its logs, and a link back to it is not followed', async () => {
  const pods = (name) => JSON.stringify({ kind: 'PodList', apiVersion: 'v1', items: [{ metadata: { name } }] });
  const folder = folderOf({
    'shop-10/pods.json': pods('later'),
    'shop-9/pods.json.gz': gzipSync(pods('earlier')),
    'shop-9/earlier/logs.txt': '{"broken',
  });
  symlinkSync(folder, join(folder, 'loop'));
  const { objects, notes } = await readDump([folder]);
  expect(objects.map(({ object }) => `${object.kind} ${object.metadata.name}`)).toEqual(['Pod earlier', 'Pod later']);
  expect(notes).toEqual([`${folder}: ignored ${join(folder, 'shop-9/earlier/logs.txt')}`]);
});

test('a missing file and a folder with no dump are refused', async () => {
  const folder = folderOf({ 'notes.txt': 'Nothing here.' });
  await expect(readDump([join(folder, 'absent')])).rejects.toThrow('absent: no such file');
  await expect(readDump([folder])).rejects.toThrow(`${folder}: holds no Kubernetes object`);
});

const megabytes = (chunk) => Array.from({ length: 257 }, () => chunk);

test.each([
  ['is empty', []],
  ['is not text', [Buffer.from('PK\x03\x04\0\0 and the rest of an archive')]],
  ['is truncated: the gzip data ends early, at byte 100', [gzipSync(text).subarray(0, 100)]],
  ['is damaged gzip', [gzipSync(text).fill(7, 20, 60)]],
  ['is too large: a dump may hold 256 MiB', megabytes(Buffer.alloc(MIB, ' '))],
  ['is too large', megabytes(gzipSync(Buffer.alloc(MIB, ' ')))],
])('standard input that %s is refused', async (cause, chunks) => {
  await expect(fromInput(...chunks)).rejects.toThrow(`standard input: ${cause}`);
});

test('text that is no dump is refused, and is not quoted', async () => {
  const refused = fromInput(Buffer.from('{"auths": {"a": {"password": "hunter2"}}}'));
  await expect(refused).rejects.toThrow(/^standard input: holds no Kubernetes object[^{]*$/);
});
