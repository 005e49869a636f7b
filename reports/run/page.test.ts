import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { failedCheck, scenarioResult } from '../testing/results.ts';
import { runPage } from './page.ts';

function pageOf(...scenarios) {
  const run = { version: 1, passed: scenarios.every(({ passed }) => passed), scenarios };
  return [
    ...runPage(
      run,
      scenarios.map((result) => ({ result, series: undefined, baselines: [] })),
    ),
  ].join('');
}

test('the tally leads, and the worst scenario comes first', () => {
  const page = pageOf(
    scenarioResult({ name: 'left-out', status: 'skipped', reason: 'only on kind' }),
    scenarioResult({ name: 'fine' }),
    scenarioResult({ name: 'wrong', passed: false, status: 'failed', expectations: [failedCheck] }),
    scenarioResult({ name: 'broken', passed: false, status: 'error', reason: 'no Docker' }),
  );
  expect(page).toContain('<h1 class="bad">1 scenario failed, 1 could not run, 1 passed, 1 skipped</h1>');
  const names = [...page.matchAll(/<summary>.*?<b>(.*?)<\/b>/g)].map(([, name]) => name);
  expect(names).toEqual(['broken', 'wrong', 'fine', 'left-out']);
});

test("someone else's analyzer is not called ours", () => {
  const page = pageOf(
    scenarioResult({ environment: 'kind', analyzer: { name: 'acme', version: '2', assumptions: {} } }),
  );
  expect(page).toContain('Tested: the analyzer acme 2 on kind.</p>');
});

test("the policy allows only the page's own script, which carries uPlot's licence", () => {
  const page = pageOf(scenarioResult());
  const [, script] = /<script>(.*)<\/script>/s.exec(page);
  const hash = createHash('sha256').update(script).digest('base64');
  expect(page).toContain(`default-src 'none'; script-src 'sha256-${hash}';`);
  expect(script).toMatch(/uPlot.*MIT License.*Leon Sorokin/s);
});
