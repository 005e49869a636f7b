import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { createInterface } from 'node:readline';
import { KindNode } from '../harness/environments/kind/cluster/kind-node.ts';
import { packagePath } from '../platform/installation.ts';

const CLUSTER = `weighbridge-bench-${process.pid}`;
const KEPT_RUNS = 3;

/** From starting the command to its `running` phase, which begins with the first request. */
async function secondsToFirstRequest(...flags: string[]): Promise<number> {
  const args = ['run', packagePath('bench/kind-start.yaml'), '--env', 'kind', ...flags];
  const startMs = performance.now();
  const child = spawn(process.execPath, [packagePath('dist/weighbridge.js'), ...args], {
    env: { ...process.env, WEIGHBRIDGE_CLUSTER: CLUSTER },
  });
  let firstRequestMs: number | undefined;
  const printed: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      printed.push(line);
      if (line.endsWith(': running')) firstRequestMs ??= performance.now();
    });
  }
  const [code] = await once(child, 'close');
  if (code !== 0 || firstRequestMs === undefined) throw new Error(`the run ended with ${code}\n${printed.join('\n')}`);
  return (firstRequestMs - startMs) / 1000;
}

function printRow(start: string, seconds: number, targetSeconds: number): void {
  const met = seconds < targetSeconds;
  if (!met) process.exitCode = 1;
  console.log(`| ${start} | ${seconds.toFixed(1)} s | under ${targetSeconds} s: ${met ? 'met' : 'MISSED'} |`);
}

const node = await KindNode.named(CLUSTER);
// Ctrl-C stops the run in hand, which then fails, and so the cluster is still deleted.
process.on('SIGINT', () => {});

console.log(`${cpus()[0]?.model}, ${availableParallelism()} cores, load average ${loadavg()[0]?.toFixed(1)}.\n`);
console.log('| Start | To the first request | Target |\n| --- | --- | --- |');
try {
  printRow('No cluster', await secondsToFirstRequest('--keep'), 90);
  const samples: number[] = [];
  for (let run = 0; run < KEPT_RUNS; run++) samples.push(await secondsToFirstRequest());
  const median = samples.sort((a, b) => a - b)[Math.floor(KEPT_RUNS / 2)] ?? Number.NaN;
  printRow(`Kept cluster (median of ${KEPT_RUNS})`, median, 10);
} finally {
  await node.delete();
}
