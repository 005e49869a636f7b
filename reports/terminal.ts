import picocolors from 'picocolors';
import { countOf, formatCount, formatLatency, formatSeconds } from './figures.ts';
import { printable } from './printable.ts';
import type { Distribution, ExpectationResult, Notice, ScenarioResult, Summary, TestedAnalyzer } from './result.ts';

const VERDICTS = {
  passed: { word: 'PASS', color: 'green' },
  failed: { word: 'FAIL', color: 'red' },
  skipped: { word: 'SKIP', color: 'yellow' },
  error: { word: 'ERROR', color: 'red' },
} as const;

/** The report for people: a block as each scenario ends, then the failures and the tally. */
export class TerminalReport {
  private readonly colors: ReturnType<typeof picocolors.createColors>;

  constructor({ color }: { color: boolean }) {
    this.colors = picocolors.createColors(color);
  }

  scenario(result: ScenarioResult): string {
    const { bold, dim } = this.colors;
    const { word, color } = VERDICTS[result.status];
    const ran = result.status === 'passed' || result.status === 'failed';
    return paragraph([
      `${bold(this.colors[color](word))} ${bold(printable(result.name))}  ${dim(printable(conditionsOf(result)))}`,
      ...indented([
        ...(result.reason === undefined ? [] : [printable(result.reason)]),
        ...result.expectations.map((expectation) => this.check(expectation)),
        ...(ran && result.expectations.length === 0 ? ['no checks: the scenario expects nothing'] : []),
        ...(ran ? summaryLines(result.summary).map(dim) : []),
        ...result.notices.map((notice) => this.notice(notice)),
      ]),
    ]);
  }

  ending(results: readonly ScenarioResult[]): string {
    return `${results.flatMap((result) => this.failures(result)).join('')}${this.tally(results)}\n`;
  }

  private check({ passed, description, saw }: ExpectationResult): string {
    const { green, red } = this.colors;
    return `${passed ? green('✓') : red('✗')} ${printable(description)}: ${printable(saw)}`;
  }

  private notice({ level, source, message, atSeconds, count }: Notice): string {
    const label = level === 'warning' ? this.colors.yellow('warning') : this.colors.cyan('note');
    const origin = atSeconds === undefined ? '' : `${source} at ${formatSeconds(atSeconds)}: `;
    return `${label}: ${origin}${printable(message)}${count > 1 ? ` (${formatCount(count)} times)` : ''}`;
  }

  private failures({ file, status, reason, expectations, replay }: ScenarioResult): string[] {
    const failure = (place: string, subject: string, details: readonly (string | undefined)[]) =>
      paragraph([
        `${this.colors.red(printable(place))}  ${this.colors.bold(printable(subject))}`,
        ...indented([...details, `replay: ${replay}`].filter((line) => line !== undefined).map(printable)),
      ]);
    if (status === 'error') return [failure(file, 'could not run', [reason])];
    return expectations
      .filter(({ passed }) => !passed)
      .map(({ line, description, expected, saw, explanation }) =>
        failure(`${file}:${line}`, description, [`expected ${expected}, saw ${saw}`, explanation]),
      );
  }

  private tally(results: readonly ScenarioResult[]): string {
    const having = (status: ScenarioResult['status']) => results.filter((result) => result.status === status).length;
    const failed = having('failed') + having('error');
    const skipped = having('skipped');
    const text = `${having('passed')} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`;
    return this.colors.bold(this.colors[failed > 0 ? 'red' : 'green'](text));
  }
}

function conditionsOf({ analyzer, environment, policy, seed, durationSeconds }: ScenarioResult): string {
  return `${formatSeconds(durationSeconds)} on ${environment}, policy ${policy}, seed ${seed}, ${nameOf(analyzer)}`;
}

function nameOf({ name, version }: TestedAnalyzer): string {
  if (name === 'none') return 'no analyzer';
  return name === 'weighbridge' ? `Weighbridge's analyzer ${version} (not F5's)` : `analyzer ${name} ${version}`;
}

function summaryLines(summary: Summary): string[] {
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
  ];
  const latencies = [
    ...percentiles('ttft', summary.ttftMs),
    ...percentiles('itl', summary.itlMs),
    ...percentiles('latency', summary.latencyMs),
  ];
  return [traffic.join('; '), ...(latencies.length > 0 ? [`p50 / p99: ${latencies.join(', ')}`] : [])];
}

function percentiles(name: string, { p50, p99 }: Distribution): string[] {
  return p50 === null || p99 === null ? [] : [`${name} ${formatLatency(p50)} / ${formatLatency(p99)}`];
}

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

function paragraph(lines: readonly string[]): string {
  return `${lines.join('\n')}\n\n`;
}
