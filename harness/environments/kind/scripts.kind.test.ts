import { describe, it } from 'vitest';
import { onKind } from '../../../testing/kind/on-kind.ts';
import { failuresOf } from '../../../testing/run-sketch.ts';

const callsOf = (decisions) => decisions.flatMap(({ scriptCalls }) => scriptCalls);

// One at a time: these runs are so short that another's start-up can make their pods late, which voids them.
describe('a custom script on kind', () => {
  it('sets weights from the real Prometheus, out of reach of the token, and leaves nothing behind', async ({
    expect,
  }) => {
    const { result, decisions } = await onKind('passing-script.yaml');
    expect([result.reason, ...failuresOf(result)]).toEqual([undefined]);
    expect(result.scriptQueries).toEqual([
      { query: expect.any(String), asked: expect.any(Number), answered: expect.any(Number) },
    ]);
    expect(result.scriptQueries[0].answered).toBeGreaterThan(0);
    const calls = callsOf(decisions);
    expect(calls.map(({ action }) => action).join(' ')).toMatch(/^init (run ){2,}cleanup$/);
    for (const { stderr } of calls.slice(1, -1)) {
      expect(JSON.parse(stderr)).toEqual({
        token: false,
        processesWithToken: 0,
        seesRunner: true,
        seesAnalyzer: false,
        leftovers: 0,
      });
    }
  });

  it('fails the scenario with its traceback', async ({ expect }) => {
    const { result, evidence } = await onKind('failing-script.yaml');
    expect([result.status, result.reason]).toEqual(['failed', undefined]);
    expect(JSON.stringify(result.expectations.filter(({ passed }) => !passed))).toMatch(
      /failing-script\.py\\", line 5.*ZeroDivisionError/,
    );
    expect(evidence.get('cluster.json')).toContain('"reason": "ScriptFailed"');
  });

  it('fails by killing its runner, and no container restarts', async ({ expect }) => {
    const { result, decisions, evidence } = await onKind('failing-runner-killer.yaml');
    expect([result.status, result.reason]).toEqual(['failed', undefined]);
    const lost = expect.stringContaining('the script runner was lost');
    expect(callsOf(decisions).slice(1, 3)).toMatchObject([{ failure: lost }, { failure: lost }]);
    expect(evidence.get('cluster.json')).not.toMatch(/"restartCount": [1-9]/);
  });
});
