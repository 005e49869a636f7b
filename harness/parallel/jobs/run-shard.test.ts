import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { newKey, OUT_FOLDER, PAYLOAD_FOLDER, pack, unseal, writeFolder } from './protocol.ts';
import { runShard } from './run-shard.ts';

const key = newKey();

function logOf(code) {
  const root = folderWith();
  const command = ['-e', `const out = process.argv[1] + '/result'; ${code}`, join(root, OUT_FOLDER)];
  const header = { key, workingFolder: '/home/ada', folders: [], commands: [[], command] };
  const packed = pack({ header, files: new Map([['/home/chat.yaml', Buffer.from('password: hunter2')]]) });
  const parts = { 'part-001': packed.subarray(9), 'part-000': packed.subarray(0, 9) };
  writeFolder(join(root, PAYLOAD_FOLDER), new Map(Object.entries(parts)));
  return runShard(1, root);
}

test('a failed check is an outcome, which only its own key and index open', async () => {
  const log = await logOf("fs.copyFileSync('../chat.yaml', out); console.error('FAIL'); process.exitCode = 1");
  const { header, files } = unseal(`a warning from Node\n${log}`, key, 1);
  expect(header).toMatchObject({ exitCode: 1, complaint: 'FAIL\n' });
  expect(String(files.get('result'))).toBe('password: hunter2');
  expect([unseal(log, newKey(), 1), unseal(log, key, 0), unseal('', key, 1)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test('a killed command fails the pod, so that it is tried again', async () => {
  await expect(logOf("process.kill(process.pid, 'SIGKILL')")).rejects.toThrow('ended by SIGKILL');
});

test('a result that a log cannot hold is refused', async () => {
  const { header, files } = unseal(
    await logOf('fs.writeFileSync(out, require("node:crypto").randomBytes(8e6))'),
    key,
    1,
  );
  expect(header).toMatchObject({ exitCode: 3, complaint: expect.stringContaining('more --shards') });
  expect(files.size).toBe(0);
});
