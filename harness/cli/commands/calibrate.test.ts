import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { type PodModel, serverProfileOf } from '../../input/scenario/models/calibrated-pod.ts';
import { replayClosedLoop } from '../../tools/calibrate/closed-loop.ts';

const POD: PodModel = {
  stepTimeMs: { base: 11, perOutputToken: 0.09, perPromptToken: 0.05, perContextToken: 6e-5, perAttentionPair: 2e-6 },
  stepTokenBudget: 2048,
  kvCacheTokens: 1_000_000,
  maxRunning: 256,
  admission: 'reserve',
};
const HEADER = 'concurrency,input_tokens,output_tokens,ttft_ms,tpot_ms';
const UNSEEN = { concurrency: 20, promptTokens: 2600, outputTokens: 350 };

function rowsOf(pod: PodModel): string[] {
  return [200, 1200, 4000].flatMap((promptTokens) =>
    [1, 4, 12, 32].map((concurrency) => {
      const { ttftMs, gapMs } = replayClosedLoop(serverProfileOf(pod), {
        concurrency,
        promptTokens,
        outputTokens: 500,
      });
      return [concurrency, promptTokens, 500, ttftMs.toFixed(2), gapMs.toFixed(2)].join();
    }),
  );
}
const ROWS = rowsOf(POD);

async function calibrate(lines: string[], ...flags: string[]) {
  const folder = folderWith({ 'sweep.csv': lines.join('\n') });
  const file = join(folder, 'sweep.csv');
  return {
    folder,
    file,
    ...(await weighbridge('calibrate', file, ...flags.map((flag) => flag.replace('FOLDER', folder)))),
  };
}

async function runUnseenPoint(folder: string) {
  const scenario = {
    version: 1,
    duration: '1h',
    analyzer: 'none',
    backends: [{ name: 'own', pods: 1, server: 'vllm', profile: 'pod.yaml' }],
    routes: [{ name: 'chat', backendRefs: [{ name: 'own' }] }],
    load: [{ route: 'chat', ...UNSEEN, requests: 10 * UNSEEN.concurrency }],
  };
  writeFileSync(join(folder, 'scenario.yaml'), JSON.stringify(scenario));
  const { stdout, stderr, code } = await weighbridge('run', folder, '--json');
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout).scenarios[0].summary;
}

test.each([
  ['no limit', {}],
  ['a small KV cache that is reserved', { kvCacheTokens: 40_000 }],
  ['a small KV cache that preempts', { kvCacheTokens: 40_000, admission: 'preempt' }],
  ['a small batch', { maxRunning: 10 }],
] as const)('a scenario with the profile of a pod with %s predicts an unseen point', async (_, limit) => {
  const pod = { ...POD, ...limit };
  const { code, folder, stdout } = await calibrate([HEADER, ...rowsOf(pod)], '--out', 'FOLDER/pod.yaml');
  expect(code).toBe(0);
  expect(stdout).toMatch(/Error on rows left out: +ITL \d/);
  const truth = replayClosedLoop(serverProfileOf(pod), UNSEEN);
  const { ttftMs, itlMs } = await runUnseenPoint(folder);
  expect(Math.abs(itlMs.mean / truth.gapMs - 1)).toBeLessThan(0.03);
  expect(Math.abs(ttftMs.mean / truth.ttftMs - 1)).toBeLessThan(0.1);
});

test("a run quotes its profile's own error, and invents none", async () => {
  const noisy = ROWS.map((row, at) => row.replace(/[^,]+$/, (ms) => String(Number(ms) * (at % 3 ? 1 : 1.1))));
  const { folder, stdout } = await calibrate([HEADER, ...noisy], '--out', 'FOLDER/pod.yaml');
  const [itl, ttft] = /left out: +ITL (\S+)% \(mean\), TTFT (\S+)%/.exec(stdout).slice(1).map(Number);
  await runUnseenPoint(folder);
  const quoted = async () =>
    /off by (.*) in ITL and (.*) in TTFT/.exec((await weighbridge('run', folder)).stdout).slice(1);
  expect(itl).toBeGreaterThan(2);
  expect(await quoted()).toEqual([`${itl}%`, `${ttft}%`]);
  const file = join(folder, 'pod.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/^error:[\s\S]*/m, ''));
  expect((await weighbridge('run', folder)).stdout).toContain('from your own profile; its error is not known\n');
});

test('recovers the terms, and writes nothing without --out', async () => {
  const { stdout, folder } = await calibrate([HEADER, ...ROWS], '--json');
  const { profile, error, rows, kvCacheSource } = JSON.parse(stdout);
  for (const [term, ms] of Object.entries(POD.stepTimeMs)) {
    expect(Math.abs(profile.stepTimeMs[term] / ms - 1), term).toBeLessThan(0.2);
  }
  expect(error.heldOut.meanGapErrorPercent).toBeLessThan(1);
  expect(rows).toHaveLength(12);
  expect(kvCacheSource).toBe('assumed');
  expect(readdirSync(folder)).toEqual(['sweep.csv']);
});

test('what it prints can be saved as a profile, and the flags name the hardware', async () => {
  const { stdout, folder } = await calibrate([HEADER, ...ROWS], '--gpu', 'a100', '--model', 'llama-3.1-8b');
  expect(stdout).toContain('\ngpu: a100\n');
  writeFileSync(join(folder, 'pod.yaml'), stdout);
  expect((await weighbridge('validate', folder)).stdout).toContain('pod.yaml: valid profile');
});

test('one length gives a profile that marks what it could not settle, and flags give the limits', async () => {
  const limits = ['--kv-cache-tokens', '90000', '--max-running', '48', '--max-step-tokens', '2048'];
  const { code, stdout } = await calibrate([HEADER, ...ROWS.slice(4, 7)], ...limits);
  expect(code).toBe(0);
  expect(stdout).toMatch(/note: the requests are of about one length/);
  expect(stdout).toMatch(/perContextToken: \S+ # a guess/i);
  expect(stdout).toMatch(/maxStepTokens: 2048\nmaxRunning: 48\nkvCacheTokens: 90000 # as given/);
});

test('runs at a fixed rate are replayed at that rate, whatever their limit of concurrency', async () => {
  const rows = [400, 3000].flatMap((promptTokens) =>
    [0.3, 1, 2].map((perSecond) => {
      const pace = { perSecond, isEven: false, maxConcurrency: 512 };
      const run = { concurrency: 512, promptTokens, outputTokens: 200, requests: 150, pace };
      const { ttftMs, gapMs } = replayClosedLoop(serverProfileOf(POD), run);
      return [perSecond, 150, 512, promptTokens, 200, ttftMs, gapMs].join();
    }),
  );
  const { folder } = await calibrate(
    [`request_rate,completed,max_${HEADER}`, ...rows],
    '--out',
    'FOLDER/pod.yaml',
    '--kv-cache-tokens',
    '1000000',
  );
  const { itlMs } = await runUnseenPoint(folder);
  expect(Math.abs(itlMs.mean / replayClosedLoop(serverProfileOf(POD), UNSEEN).gapMs - 1)).toBeLessThan(0.08);
});

describe('refusals', () => {
  test.each([
    ['two rows', ROWS.slice(0, 2), /lines 2 to 3 have too few rows: 2 different points/],
    ['one row many times', Array(9).fill(ROWS[0]), /too few rows: 1 different point,/],
    ['two concurrencies', ROWS.filter((row) => /^(1|32),/.test(row)), /only concurrency 1, 32, which cannot separate/],

    ['a point with two values', [...ROWS, '1,200,500,21,40'], /csv:14: contradicts line 2: .* 40 ms here/],
    ['a falling gap', [...ROWS, '64,200,500,90,5'], /csv:14: contradicts line 2: ITL falls/],
    ['a zero', [...ROWS, '64,200,500,0,20'], /csv:14: ttft_ms: must be above 0/],
    ['a negative number', [...ROWS, '64,200,500,90,-20'], /csv:14: tpot_ms: "-20" is negative/],
    ['a lost cell', [...ROWS, '64,200,90,20'], /csv:14: has 4 cells where the header has 5/],
    [
      'longer prompts that decode far faster',
      ROWS.map((row, at) => row.replace(/[^,]+$/, String([90, 30, 8][at >> 2]))),
      /the rows contradict one another/,
    ],
  ])('%s', async (_, rows, message) => {
    const { code, stdout, stderr, folder } = await calibrate([HEADER, ...rows], '--out', 'FOLDER/new/pod.yaml');
    expect(stderr).toMatch(message);
    expect({ code, stdout, files: readdirSync(folder) }).toEqual({ code: 2, stdout: '', files: ['sweep.csv'] });
  });

  test('two configurations, by name', async () => {
    const { code, stderr } = await calibrate([`tp,${HEADER}`, ...ROWS.map((row, at) => `${at < 6 ? 1 : 2},${row}`)]);
    expect(code).toBe(2);
    expect(stderr).toMatch(/mixes 2 configurations[\s\S]*csv:2: .*tp "1"[\s\S]*csv:8: .*tp "2"/);
  });

  test('an --out that is the sweep', async () => {
    const { code, file } = await calibrate([HEADER, ...ROWS], '--out', 'FOLDER/sweep.csv', '--force');
    expect(code).toBe(2);
    expect(readFileSync(file, 'utf8')).toContain(HEADER);
  });

  test('an --out that exists, unless it is forced', async () => {
    const out = join(folderWith({ 'pod.yaml': 'kvCacheTokens: 123456' }), 'pod.yaml');
    const again = (...flags) => calibrate([HEADER, ...ROWS.slice(4, 7)], '--out', out, ...flags);
    expect(await again()).toMatchObject({ code: 2, stderr: expect.stringContaining('pod.yaml exists; add --force') });
    expect(readFileSync(out, 'utf8')).toBe('kvCacheTokens: 123456');
    expect((await again('--force')).code).toBe(0);
    expect(readFileSync(out, 'utf8')).toContain('stepTimeMs');
  });
});
