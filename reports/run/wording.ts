import { formatLatency, formatSeconds } from '../../platform/duration.ts';
import { groupBy } from '../../platform/grouping.ts';
import { formatCount } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import type { Distribution, Notice, ScenarioResult, Summary, TestedAnalyzer } from './result.ts';

export const VERDICTS = {
  passed: { word: 'PASS', tone: 'good' },
  failed: { word: 'FAIL', tone: 'bad' },
  skipped: { word: 'SKIP', tone: 'warn' },
  error: { word: 'ERROR', tone: 'bad' },
} as const;

export function tallyOf(results: readonly Pick<ScenarioResult, 'status'>[]): string {
  const having = (status: ScenarioResult['status']) => results.filter((result) => result.status === status).length;
  const skipped = having('skipped');
  return `${having('passed')} passed, ${having('failed') + having('error')} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`;
}

export function conditionsOf({ environment, policy, durationSeconds }: ScenarioResult, seeds: string): string {
  return `${formatSeconds(durationSeconds)} on ${environment}, policy ${policy}, ${seeds}`;
}

export function nameOf({ name, version }: Pick<TestedAnalyzer, 'name' | 'version'>): string {
  if (name === 'none') return 'no analyzer';
  return name === 'weighbridge' ? `Weighbridge's analyzer ${version} (not F5's)` : `analyzer ${name} ${version}`;
}

export function describeNotice({ source, message, atSeconds, count }: Notice): string {
  const origin = atSeconds === undefined ? '' : `${source} at ${formatSeconds(atSeconds)}: `;
  return `${origin}${message}${count > 1 ? ` (${formatCount(count)} times)` : ''}`;
}

export const hasRun = ({ status }: Pick<ScenarioResult, 'status'>) => status === 'passed' || status === 'failed';

export function summaryLines(summary: Summary): string[] {
  if (summary.requests === 0) return ['no requests'];
  const outcomes = (['completed', 'rejected', 'failed', 'unfinished'] as const)
    .filter((outcome) => summary[outcome] > 0)
    .map((outcome) => {
      const timeouts = outcome === 'failed' && summary.timedOut > 0;
      return `${formatCount(summary[outcome])} ${outcome}${timeouts ? ` (${formatCount(summary.timedOut)} timed out)` : ''}`;
    });
  const traffic = [
    `${countOf(summary.requests, 'request')}: ${outcomes.join(', ')}`,
    ...(summary.retries > 0 ? [countOf(summary.retries, 'retry', 'retries')] : []),
    `${formatCount(summary.outputTokensPerSecond)} output tokens/s`,
    ...(summary.gpuHours === undefined ? [] : [`${formatGpuHours(summary.gpuHours)} GPU-hours`]),
  ];
  const latencies = [
    ...percentiles('TTFT', summary.ttftMs),
    ...percentiles('ITL', summary.itlMs),
    ...percentiles('latency', summary.latencyMs),
  ];
  return [traffic.join('; '), ...(latencies.length > 0 ? [`p50 / p99: ${latencies.join(', ')}`] : [])];
}

function percentiles(name: string, { p50, p99 }: Distribution): string[] {
  return p50 === null || p99 === null ? [] : [`${name} ${formatLatency(p50)} / ${formatLatency(p99)}`];
}

/** One line for each kind of timing among the backends. */
export function timingLines({ timing = [] }: Pick<ScenarioResult, 'timing'>): string[] {
  const described = timing.map(({ backend, reason, gapErrorPercent, ttftErrorPercent }) => {
    const [itl, ttft] = [gapErrorPercent, ttftErrorPercent].map((percent) =>
      percent === null ? 'an unknown amount' : `${percent}%`,
    );
    const isUnknown = gapErrorPercent === null && ttftErrorPercent === null;
    const error = isUnknown ? 'its error is not known' : `typically off by ${itl} in ITL and ${ttft} in TTFT`;
    return { backend, text: `${reason}; ${error}` };
  });
  return [...groupBy(described, ({ text }) => text)].map(([text, group]) => {
    const backends = group.map(({ backend }) => backend);
    const named = backends.length > 3 ? `${backends[0]} and ${backends.length - 1} more` : backends.join(', ');
    return `timing of ${named}: ${text}`;
  });
}

export const formatGpuHours = (hours: number) =>
  hours < 100 ? String(Number(hours.toPrecision(3))) : formatCount(hours);

const MAX_CHANGES_SHOWN = 8;

/** One line for each backend whose pods came or went. */
export function readyPodLines({ readyPods = [] }: Pick<ScenarioResult, 'readyPods'>): string[] {
  return readyPods
    .filter(({ changes }) => changes.length > 1)
    .map(({ backend, changes }) => {
      const counts = changes.map(({ pods }) => pods);
      const steps = changes.map(({ atSeconds, pods }) =>
        atSeconds === 0 ? pods : `${pods} at ${formatSeconds(atSeconds)}`,
      );
      const range = `${Math.min(...counts)} to ${Math.max(...counts)} in ${changes.length - 1} changes, ending with ${steps.at(-1)}`;
      return `ready pods of ${backend}: ${changes.length > MAX_CHANGES_SHOWN ? range : steps.join(', ')}`;
    });
}
