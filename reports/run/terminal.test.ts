import { describe, expect, test } from 'vitest';
import { failedCheck, passedCheck, scenarioResult } from '../testing/results.ts';
import { TerminalReport } from './terminal.ts';

const plain = new TerminalReport({ color: false });

describe('a scenario', () => {
  test('shows its conditions, checks, summary and notices', () => {
    const notices = [
      { level: 'info', source: 'scenario', code: 'a', message: 'the Gateway is ignored', count: 1 },
      { level: 'warning', source: 'analyzer', code: 'b', message: 'no metrics', atSeconds: 70, count: 12 },
    ];
    expect(
      plain.scenario(scenarioResult({ status: 'failed', expectations: [passedCheck, failedCheck], notices })),
    ).toBe(
      `FAIL slow-pod  14m on sim, policy analyzer, seed 7, Weighbridge's analyzer 1.2.3 (not F5's)
  ✓ failed requests: 0%
  ✗ weight of llama-0 on chat from 4m until 6m: 31% at 4m10s
  67,200 requests: 67,000 completed, 200 failed (3 timed out); 1 retry; 20,481 output tokens/s
  p50 / p99: TTFT 21.3ms / 1.23s, ITL 7ms / 12ms, latency 2s / 1m5s
  note: the Gateway is ignored
  warning: analyzer at 1m10s: no metrics (12 times)

`,
    );
  });

  test('gives the reason for a skip, and no summary', () => {
    const analyzer = { name: 'none', version: '', assumptions: {} };
    const skipped = scenarioResult({ status: 'skipped', reason: 'it runs only on kind', expectations: [], analyzer });
    expect(plain.scenario(skipped)).toBe(
      'SKIP slow-pod  14m on sim, policy analyzer, seed 7, no analyzer\n  it runs only on kind\n\n',
    );
  });

  test('says so when it passed for want of checks', () => {
    expect(plain.scenario(scenarioResult({ expectations: [] }))).toContain('no checks');
  });

  test('leaves out latencies when nothing was measured', () => {
    const none = { mean: null, p50: null, p95: null, p99: null };
    const summary = { ...scenarioResult().summary, ttftMs: none, itlMs: none, latencyMs: none };
    expect(plain.scenario(scenarioResult({ summary }))).not.toMatch(/p50|null/);
  });
});

describe('the ending', () => {
  test('gives each failure its line, values, explanation and replay command', () => {
    expect(plain.ending([scenarioResult({ status: 'failed', expectations: [passedCheck, failedCheck] })])).toBe(
      `scenarios/slow-pod.yaml:24  weight of llama-0 on chat from 4m until 6m
  expected at most 20%, saw 31% at 4m10s
  analyzer at 4m10s: llama-0 has had no metrics for 70s
  replay: weighbridge run scenarios/slow-pod.yaml --seed 7

0 passed, 1 failed
`,
    );
  });

  test('counts a scenario that could not run as failed', () => {
    const broken = scenarioResult({ status: 'error', reason: 'the cluster is gone', expectations: [] });
    expect(plain.ending([scenarioResult(), broken, scenarioResult({ status: 'skipped' })])).toBe(
      `scenarios/slow-pod.yaml  could not run
  the cluster is gone
  replay: weighbridge run scenarios/slow-pod.yaml --seed 7

1 passed, 1 failed, 1 skipped
`,
    );
  });
});

test('gives a traceback line by line under its failure, and only its ends in a notice', () => {
  const traceback = 'Traceback:\n  File "w.py", line 4\nKeyError: 1';
  const result = scenarioResult({
    status: 'failed',
    expectations: [{ ...failedCheck, explanation: traceback }],
    notices: [
      { level: 'warning', source: 'analyzer', code: 'ScriptFailed', message: `crashed\n${traceback}`, count: 1 },
    ],
  });
  expect(plain.scenario(result)).toContain('warning: crashed … KeyError: 1\n');
  expect(plain.ending([result])).toContain('\n  Traceback:\n    File "w.py", line 4\n  KeyError: 1\n');
});

test('colours only when asked to', () => {
  expect(new TerminalReport({ color: true }).scenario(scenarioResult())).toContain('\x1b[32mPASS');
});

test("shows the control characters of users' text as escapes", () => {
  const text = 'a\x1b[2J\x9b\r\n\u202eb';
  const result = scenarioResult({
    status: 'failed',
    name: text,
    file: text,
    reason: text,
    replay: text,
    expectations: [{ ...failedCheck, description: text, expected: text, saw: text, explanation: text }],
    notices: [{ level: 'info', source: 'load', code: 'a', message: text, count: 1 }],
  });
  const output = plain.scenario(result) + plain.ending([result]);
  expect(output).toContain('a\\u001b[2J\\u009b\\u000d\\n\\u202eb');
  for (const character of '\x1b\x9b\r\u202e') expect(output).not.toContain(character);
});
