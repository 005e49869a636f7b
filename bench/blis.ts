import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { timed } from './measure.ts';

const REQUESTS = 20_000;

/** By their flags, from the root of BLIS's source. Without the model's folder, it would download that. */
const SOURCE_FILES = {
  'defaults-filepath': 'defaults.yaml',
  'hardware-config': 'hardware_config.json',
  'model-config-folder': 'model_configs/llama-3.1-8b-instruct',
};

const SETTINGS = {
  model: 'meta-llama/llama-3.1-8b-instruct',
  hardware: 'H100',
  tp: 1,
  'num-instances': 8,
};
// Its fastest setting. Round robin reads no cache signal, so the results are the same.
const ROUND_ROBIN = { 'routing-policy': 'round-robin', 'cache-signal-delay': 0 };
/** Its default scorers: prefixes, queues and cache use. */
const SCORING = { 'routing-policy': 'weighted' };

export interface Prefix {
  readonly tokens: number;
  readonly groups: number;
}

const tokens = (mean: number, deviation: number) => ({
  type: 'gaussian',
  params: { mean, std_dev: deviation, min: 1, max: 2 * mean },
});

/** A file, because `--rate` spaces the arrivals evenly. */
const workloadOf = (prefix?: Prefix) => ({
  version: '2',
  seed: 1,
  aggregate_rate: 166,
  num_requests: REQUESTS,
  clients: Array.from({ length: prefix?.groups ?? 1 }, (_, group) => ({
    id: `speed-${group}`,
    rate_fraction: 1 / (prefix?.groups ?? 1),
    arrival: { process: 'poisson' },
    // It adds a prefix to the prompt, where we count it within.
    input_distribution: tokens(512 - (prefix?.tokens ?? 0), 128),
    output_distribution: tokens(256, 64),
    ...(prefix && { prefix_group: `group-${group}`, prefix_length: prefix.tokens }),
  })),
});

/** Runs the speed workload on BLIS. `binaryPath` must lie in the root of its source, where `go build` puts it. */
export function blisRequestsPerCpuSecond(binaryPath: string, prefix?: Prefix): number {
  const binary = resolve(binaryPath);
  const root = dirname(binary);
  const missing = [binary, ...Object.values(SOURCE_FILES).map((file) => join(root, file))].find(
    (path) => !existsSync(path),
  );
  if (missing) throw new Error(`${missing} does not exist; BLIS's binary must lie in the root of its source`);
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  const workloadFile = join(folder, 'workload.yaml');
  writeFileSync(workloadFile, JSON.stringify(workloadOf(prefix)));
  const flags = Object.entries({
    ...SOURCE_FILES,
    ...SETTINGS,
    ...(prefix ? SCORING : ROUND_ROBIN),
    'workload-spec': workloadFile,
  }).map(([flag, value]) => `--${flag}=${value}`);
  const { stdout, cpuMs } = timed([binary, 'run', ...flags], root);
  const completed = /"instance_id": "cluster",\s*"completed_requests": (\d+)/.exec(stdout)?.[1];
  if (Number(completed) !== REQUESTS) throw new Error(`BLIS completed ${completed ?? 'none'} of ${REQUESTS} requests`);
  return (1000 * REQUESTS) / cpuMs;
}
