import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { drawCase, type Kind, LEAD_MS } from '../../../bench/incidents/draw.ts';
import { play } from '../../../bench/incidents/play.ts';
import { dumpFilesOf } from '../../../bench/incidents/record.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { dumpOfText } from '../../../testing/inspect/dumps.ts';
import { calibrateDump } from './calibrate-dump.ts';

const WRONG_HARDWARE = { model: 'qwen3-32b', gpu: 'b200' };
const KINDS: Kind[] = ['slow', 'even', 'rising', 'restart'];

test.each([1, 2, 3, 4, 8, 12])('finds the pace of random pool %i from the wrong hardware', async (seed) => {
  const drawn = await drawCase(KINDS, seed);
  const dump = dumpOfText(Object.values(await dumpFilesOf(drawn)).join('\n'), 'dump');
  const { rows, fitted } = calibrateDump(dump, 'dump', undefined, WRONG_HARDWARE);

  for (const row of rows.filter(({ pace }) => pace)) {
    expect(Math.abs(row.fitted.gapErrorPercent)).toBeLessThan(10);
    if (row.slowdown === 1) expect(Math.abs(row.fitted.ttftErrorPercent)).toBeLessThan(30);
  }
  const slow = rows.filter(({ slowdown }) => slowdown > 1);
  expect([...new Set(slow.map(({ pod }) => pod))]).toEqual(drawn.kind === 'slow' ? [drawn.pod] : []);
  for (const { slowdown, fromMs } of slow) {
    expect(Math.abs(slowdown / drawn.events[0].factor - 1)).toBeLessThan(0.2);
    expect(fromMs).toBeGreaterThan(drawn.startMs - LEAD_MS - 1000 * drawn.scrapeSeconds - 1);
  }
  // These requests are of one mean length.
  expect(fitted.unsettled).toContain('perAttentionPair');
});

describe('weighbridge calibrate DUMP', async () => {
  const drawn = await drawCase(['even'], 5);
  const files = await dumpFilesOf(drawn);

  test('writes a profile that runs the recorded load as the real pods do, and marks its guesses', async () => {
    const out = join(folderWith({}), 'pod.yaml');
    const { code } = await weighbridge('calibrate', folderWith(files), '--gpu', 'b200', '--out', out);
    expect(code).toBe(0);
    expect(readFileSync(out, 'utf8')).toMatch(/perAttentionPair: \S+ # a guess/);

    const { backend } = drawn.groups[0];
    const summaryOf = async (pods) => {
      const routes = [{ name: 'chat', backendRefs: [{ name: backend.name }] }];
      const { result } = await play({ duration: '3m', analyzer: 'none', backends: [pods], routes, load: drawn.load });
      return result.summary;
    };
    const real = await summaryOf(backend);
    const fitted = await summaryOf({ name: backend.name, pods: backend.pods, server: backend.server, profile: out });
    expect(Math.abs(fitted.latencyMs.p50 / real.latencyMs.p50 - 1)).toBeLessThan(0.1);
    expect(Math.abs(fitted.ttftMs.p50 / real.ttftMs.p50 - 1)).toBeLessThan(0.3);

    expect((await weighbridge('calibrate', folderWith(files), '--out', out)).code).toBe(2);
    expect((await weighbridge('calibrate', folderWith(files), '--out', out, '--force')).code).toBe(0);
  });

  test.each([
    ['no metrics', { 'dump.json': files['dump.json'] }, [], 'has no server metrics of the pods of default/chat'],
    ['no objects', { 'metrics.json': files['metrics.json'] }, [], 'holds no route that names a Service'],
    ['another Service', files, ['--backend', 'x'], 'has no Service x behind a route; it has default/chat'],
    ['a length', files, ['--prompt-tokens', '9'], 'are for a benchmark'],
    ['a cut file', { ...files, 'metrics.json': files['metrics.json'].slice(0, 999) }, [], 'metrics.json'],
  ])('refuses %s', async (_, given, flags, message) => {
    const { code, stderr } = await weighbridge('calibrate', folderWith(given), ...flags);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});
