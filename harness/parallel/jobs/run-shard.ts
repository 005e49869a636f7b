import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Order,
  OUT_FOLDER,
  PART_PREFIX,
  PAYLOAD_FOLDER,
  readFolder,
  seal,
  unpack,
  writeFolder,
} from './protocol.ts';

const MAX_STDERR_CHARACTERS = 2000;
/** By default the kubelet rotates a log at 10 MiB, and serves only the newest piece. */
const MAX_LOG_BYTES = 9.5 * 2 ** 20;

/**
 * A pod's work: unpacks the payload, runs one shard, and returns its log. Any exit code is an outcome, since another
 * try would end alike. Only a command that was killed is an error. `root` stands for the pod's `/`.
 */
export async function runShard(index: number, root = '/'): Promise<string> {
  const payload = join(root, PAYLOAD_FOLDER);
  const parts = readdirSync(payload).filter((name) => name.startsWith(PART_PREFIX));
  const packed = Buffer.concat(parts.sort().map((name) => readFileSync(join(payload, name))));
  const { header: order, files } = unpack<Order>(packed);
  const command = order.commands[index];
  if (!command) throw new Error(`there is no shard with the index ${index}`);
  const [cwd, out] = [join(root, order.workingFolder), join(root, OUT_FOLDER)];
  writeFolder(root, files);
  for (const folder of [order.workingFolder, OUT_FOLDER, ...order.folders])
    mkdirSync(join(root, folder), { recursive: true });

  let complaint = '';
  const child = spawn(process.execPath, command, { cwd, stdio: ['ignore', 'ignore', 'pipe'] });
  child.stderr.setEncoding('utf8').on('data', (text) => {
    complaint = (complaint + text).slice(-MAX_STDERR_CHARACTERS);
  });
  const [exitCode, signal] = await once(child, 'close');
  if (signal) throw new Error(`the command was ended by ${signal}, as happens when memory runs out`);

  const header = { exitCode, complaint, nodeVersion: process.versions.node };
  const log = seal({ header, files: readFolder(out) }, order.key, index);
  if (log.length <= MAX_LOG_BYTES) return log;
  const tooLarge = "its result is over 7 MiB when compressed, too much for a pod's log: use more --shards";
  return seal({ header: { ...header, exitCode: 3, complaint: tooLarge }, files: new Map() }, order.key, index);
}
