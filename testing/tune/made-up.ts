import { candidatesIn, PRESETS } from '../../harness/tools/tune/candidates.ts';
import { DEFAULT_OBJECTIVE } from '../../harness/tools/tune/plan.ts';
import { tune } from '../../harness/tools/tune/tune.ts';
import { worstWindowsOf } from '../../harness/tools/tune/worst-window.ts';

const SPACE = { presets: PRESETS, schedules: ['10s'], sources: ['own'], parameters: [], ladders: [], constants: [] };

/** Tunes on invented runs of 100 requests. `invent` gives the fields that matter, such as `good`, or `slices` of a window each. */
export async function tuneMadeUp(invent, { seeds = 10, space = {}, objective = {}, names = ['chat'], pods } = {}) {
  const scenarios = names.map((name) => ({
    ...{ name, file: 'chat.yaml', firstSeed: 1, set: [], notes: [], defaults: [], throttleBase: 'running' },
    ...{ traces: [], idle: [], warnings: [], guesses: [] },
    resizing: pods && { backend: 'llama', pods: 1, index: 0, addresses: [], amounts: [] },
    objective: { ...DEFAULT_OBJECTIVE, attainmentPercent: 50, ...objective },
    analyzers: [{ name: 'llm', namespace: 'ai', schedule: '20s' }],
  }));
  const candidates = candidatesIn({ ...SPACE, ...space }, ['20s']);
  const stages = [];
  const result = await tune(
    { scenarios, candidates, seeds, pods, overrides: { set: [], vars: {} } },
    async (trials, stage) => {
      stages.push({ ...stage, trials });
      return trials.map((trial) => {
        const set = trial.set.join(' ');
        const preset = /aggressiveness=(\w+)/.exec(set)?.[1] ?? (set.includes('ladder') ? 'custom' : 'off');
        const run = {
          ...{ seconds: 10, requests: 100, good: 100, rejected: 0, ttftP99Ms: 100, itlP99Ms: 10, shortestItlMs: 5 },
          latencyP99Ms: 1000 + trial.seed,
          ...{ recoverySeconds: 0, hasRecovered: true, wasOverloaded: true, ladderTurns: 0, throttledSeconds: 0 },
          peakReductionPercent: preset === 'off' ? 0 : 20,
          course: { fromSeconds: 0, stepSeconds: 10, goodputPercent: [], reductionPercent: [] },
          ...invent({ ...trial, set, preset, isFresh: stage.name === 'confirmation' }),
        };
        const slices = run.slices ?? [run];
        return { worstWindows: worstWindowsOf(slices, { fromMs: 0, untilMs: slices.length * 10_000 }, 10_000), ...run };
      });
    },
  );
  return { ...result, stages };
}
