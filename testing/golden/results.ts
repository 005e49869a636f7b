import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export async function libraryUnder(policy) {
  const args = ['dist/weighbridge.js', 'run', '--library', '--policy', policy, '--json'];
  // Checks that were written for the analyzer may fail under a baseline, which gives exit 1.
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, {
    cwd: ROOT,
    maxBuffer: Infinity,
  }).catch((failure) => failure);
  expect(stdout, stderr).not.toBe('');
  return JSON.parse(stdout).scenarios;
}

/** The figures say how far a result moved, and the digest sees every change that they do not. */
function lineOf(result) {
  const { name, status, expectations, summary, notices, timeline, metricsReplay } = result;
  // Without lines and the version, so that a comment in a scenario or a new release moves nothing.
  const text = JSON.stringify([expectations, summary, notices, timeline, metricsReplay], (key, value) =>
    key === 'line' ? undefined : value,
  );
  const figures = {
    checks: `${expectations.filter(({ passed }) => passed).length}/${expectations.length}`,
    requests: summary.requests,
    rejected: summary.rejected,
    failed: summary.failed,
    tokensPerSecond: summary.outputTokensPerSecond,
    ttftP50: summary.ttftMs.p50,
    ttftP99: summary.ttftMs.p99,
    itlP99: summary.itlMs.p99,
    latencyP99: summary.latencyMs.p99,
    digest: createHash('sha256').update(text).digest('hex').slice(0, 16),
  };
  return `${name}: ${[status, ...Object.entries(figures).map((figure) => figure.join('='))].join(' ')}\n`;
}

export async function expectGolden(results, policy) {
  await expect(results.map(lineOf).join('')).toMatchFileSnapshot(
    `${policy}.txt`,
    'results moved; if that is meant, run `npm run golden` and commit them',
  );
}
