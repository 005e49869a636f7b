import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { prometheusSource } from '../../analyzer/process/prometheus-source.ts';
import { listen } from '../../mocks/http/sockets.ts';
import { poll } from '../../platform/poll.ts';
import { wallNowMs } from '../../platform/real-clock.ts';
import { makeScratch, removeScratch } from '../../platform/scratch.ts';
import { sharedPath } from '../shared.ts';

export const HOST = '127.0.0.1';
const LAB = sharedPath('vllm-lab/vllm-lab');
const BLOCK_TOKENS = 16;

/** Ends its own process group when the program ends or its input closes, so that even a killed test leaves nothing. */
const TETHER = '("$@"; kill -KILL 0) & read -r line; kill -KILL 0';

export const installLab = () => promisify(execFile)(LAB, ['true']);

/**
 * A real vLLM server for each pod's profile, and a real Prometheus that scrapes them, until the test ends.
 * All listen on `HOST`: a pod's address is only its label.
 */
export async function startRealServers(pods, scrapeIntervalMs, signal) {
  const folder = makeScratch('vllm');
  onTestFinished(() => removeScratch(folder));
  const [prometheusPort, ...ports] = await freePorts(1 + pods.length);
  await Promise.all(pods.map(({ profile }, at) => startVllm(profile, ports[at], folder)));

  const targets = pods.map(({ name, address }, at) => ({
    targets: [`${HOST}:${ports[at]}`],
    labels: { namespace: 'default', pod: name, instance: `${address}:8000` },
  }));
  const job = { job_name: 'vllm', scrape_interval: `${scrapeIntervalMs}ms`, static_configs: targets };
  const config = join(folder, 'prometheus.yaml');
  writeFileSync(config, stringify({ scrape_configs: [job] }));
  const flags = [
    `--config.file=${config}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=${HOST}:${prometheusPort}`,
  ];
  await start(['prometheus', ...flags], 'Server is ready to receive web requests');

  const prometheus = { endpoint: `http://${HOST}:${prometheusPort}`, username: '', password: '' };
  const query = prometheusSource(prometheus, { timeoutMs: 30_000 });
  await poll(async () => (await query('up == 1', wallNowMs())).length === pods.length, { everyMs: 500, signal });
  return { prometheus, query, ports: new Map(pods.map(({ address }, at) => [address, ports[at]])) };
}

function startVllm({ stepTimeMs, maxRunning, maxStepTokens, kvCacheTokens }, port, folder) {
  const flags = [
    `--max-num-seqs=${maxRunning}`,
    `--max-num-batched-tokens=${maxStepTokens}`,
    `--num-gpu-blocks-override=${kvCacheTokens / BLOCK_TOKENS}`,
  ];
  return start(['serve', String(port), ...flags], 'Application startup complete', {
    STEP_TIME_MS: JSON.stringify(stepTimeMs),
    SLOWDOWN: '1',
    TMPDIR: folder,
    // By default it closes an idle connection after 5 s, which can cross with the next request.
    VLLM_HTTP_TIMEOUT_KEEP_ALIVE: '600',
  });
}

/** Resolves once the program has printed `readyText`. */
function start(command, readyText, env = {}) {
  const child = spawn('sh', ['-c', TETHER, 'sh', LAB, ...command], { detached: true, env: { ...process.env, ...env } });
  const closed = once(child, 'close');
  let log = '';
  onTestFinished(async ({ task }) => {
    child.stdin.destroy();
    await closed;
    if (task.result?.state === 'fail') console.error(`${command.join(' ')}\n${log.slice(-1000)}`);
  });
  return new Promise((resolve, reject) => {
    for (const output of [child.stdout, child.stderr])
      output.on('data', (text) => {
        log += text;
        if (log.includes(readyText)) resolve();
      });
    closed.then(() => reject(new Error(`${command[0]} ended before it was ready:\n${log}`)), reject);
  });
}

async function freePorts(count) {
  const held = await Promise.all(Array.from({ length: count }, () => listen(createServer(), { host: HOST, port: 0 })));
  await Promise.all(held.map((server) => server.close()));
  return held.map(({ port }) => port);
}
