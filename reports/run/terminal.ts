import { note } from '../blocks/blocks.ts';
import { indented, type Paints, paints, terminalLines } from '../blocks/terminal.ts';
import { isFailure } from '../ci/suite.ts';
import { printable } from '../text/printable.ts';
import { comparisonLines } from './comparison.ts';
import { fidelityLines } from './fidelity.ts';
import { replayLines } from './metrics-replay.ts';
import {
  describeFailedRuns,
  describeRun,
  type Judged,
  type JudgedCheck,
  repeatFindings,
  repeatScope,
} from './repeats.ts';
import type { Notice, RepeatSummary, ScenarioResult } from './result.ts';
import { BLOCKING_CHECK } from './result.ts';
import { weightsPicture } from './weights-picture.ts';
import {
  conditionsOf,
  describeNotice,
  hasRun,
  nameOf,
  readyPodLines,
  summaryLines,
  tallyOf,
  timingLines,
  VERDICTS,
} from './wording.ts';

/** What the end of the report needs of a scenario. */
export type RunOutline = Pick<Judged, 'file' | 'status' | 'reason' | 'expectations' | 'replay'>;

/** The report for people: a block or a line as each scenario ends, then the failures and the tally. */
export class TerminalReport {
  private readonly paint: Paints;
  private readonly compact: boolean;
  private isAfterLine = false;
  private readonly analyzers = new Set<string>();

  /** With `compact`, a scenario that fails nothing takes one line. */
  constructor({ color, compact = false }: { color: boolean; compact?: boolean }) {
    this.paint = paints({ color });
    this.compact = compact;
  }

  scenario(result: ScenarioResult): string {
    const heading = this.heading(result, this.conditions(result, `seed ${result.seed}`));
    if (this.compact && result.passed) return this.brief(`${heading}${this.remarks(result)}`, result);
    return this.block([heading, ...indented(this.details(result))]);
  }

  /** For a newcomer: what the scenario is about, its checks and its weights. */
  sample(result: ScenarioResult): string {
    const about = terminalLines(note(result.description ?? ''), { width: 106 });
    const details = [
      ...about,
      ...result.expectations.map((check) => this.check(check)),
      ...weightsPicture(result.timeline),
    ];
    return this.block([this.heading(result, this.conditions(result, `seed ${result.seed}`)), ...indented(details)]);
  }

  /** All the runs of a scenario. `shown` is the first of the worst. */
  repeats(summary: RepeatSummary, shown: ScenarioResult): string {
    if (summary.status === 'skipped') return this.scenario(shown);
    const heading = this.heading(summary, this.conditions(shown, repeatScope(summary)));
    const findings = repeatFindings(summary);
    if (this.compact && summary.passed) {
      return this.brief([`${heading}${this.remarks(shown)}`, ...findings].join('; '), shown);
    }
    const title = `first ${summary.passed ? 'run' : 'failure'}: ${describeRun(shown)}`;
    return this.block([heading, ...indented([...findings, title, ...indented(this.details(shown))])]);
  }

  ending(verdicts: readonly RunOutline[]): string {
    const tested = this.analyzers.size > 0 ? `${printable(`Tested ${[...this.analyzers].join(' and ')}.`)}\n` : '';
    return `${this.gap()}${verdicts.flatMap((verdict) => this.failures(verdict)).join('')}${tested}${this.tally(verdicts)}\n`;
  }

  /** In a list, whose analyzer was tested is said once, at the end. */
  private conditions(result: ScenarioResult, seeds: string): string {
    const [conditions, analyzer] = [conditionsOf(result, seeds), nameOf(result.analyzer)];
    if (!this.compact || result.analyzer.name === 'none') return `${conditions}, ${analyzer}`;
    this.analyzers.add(analyzer);
    return conditions;
  }

  private brief(heading: string, result: ScenarioResult): string {
    const warnings = result.notices.filter(({ level }) => level === 'warning').map((notice) => this.notice(notice));
    const lines = [heading, ...indented([...comparisonLines(result), ...warnings])];
    return result.baselines ? this.block(lines) : this.line(lines.join('\n'));
  }

  private line(text: string): string {
    this.isAfterLine = true;
    return `${text}\n`;
  }

  private block(lines: readonly string[]): string {
    return `${this.gap()}${paragraph(lines)}`;
  }

  private gap(): string {
    const gap = this.isAfterLine ? '\n' : '';
    this.isAfterLine = false;
    return gap;
  }

  private heading({ status, name }: Pick<ScenarioResult, 'status' | 'name'>, conditions: string): string {
    const { strong, quiet } = this.paint;
    const { word, tone } = VERDICTS[status];
    return `${strong(this.paint[tone](word))} ${strong(printable(name))}  ${quiet(printable(conditions))}`;
  }

  /** What one line must not hide. */
  private remarks({ status, reason, expectations }: ScenarioResult): string {
    return [
      ...(reason === undefined ? [] : [printable(reason)]),
      ...(status === 'passed' && expectations.length === 0 ? ['no checks'] : []),
    ]
      .map((remark) => `; ${this.paint.warn(remark)}`)
      .join('');
  }

  private details(result: ScenarioResult): string[] {
    const failures = new Set(result.expectations.map(({ saw }) => saw));
    const ran = hasRun(result);
    return [
      ...(result.reason === undefined ? [] : [printable(result.reason)]),
      ...clusterFirst(result.expectations).map((expectation) => this.check(expectation)),
      ...(ran && result.expectations.length === 0 ? ['no checks: the scenario expects nothing'] : []),
      ...(ran
        ? [...summaryLines(result.summary), ...readyPodLines(result), ...timingLines(result)].map((line) =>
            this.paint.quiet(printable(line)),
          )
        : []),
      ...weightsPicture(result.timeline),
      ...comparisonLines(result),
      ...(result.fidelity ? fidelityLines(result.fidelity) : []),
      ...(result.metricsReplay ? replayLines(result.metricsReplay) : []),
      ...result.notices.flatMap((notice) => (failures.has(notice.message) ? [] : this.notice(notice))),
    ];
  }

  private check(check: JudgedCheck): string {
    const { passed, saw } = check;
    const [description] = check.check === BLOCKING_CHECK ? check.description.split(' ') : [check.description];
    const { good, bad } = this.paint;
    const runs = describeFailedRuns(check);
    return `${passed ? good('✓') : bad('✗')} ${printable(`${description}: ${saw}${runs ? ` (${runs})` : ''}`)}`;
  }

  private notice(notice: Notice): string {
    const label = notice.level === 'warning' ? this.paint.warn('warning') : this.paint.info('note');
    return `${label}: ${printable(describeNotice({ ...notice, message: abridged(notice.message) }))}`;
  }

  /** A paragraph for each failed check. */
  failures({ file, status, reason, expectations, replay }: RunOutline): string[] {
    const failure = (place: string, subject: string, details: readonly (string | undefined)[]) =>
      paragraph([
        `${this.paint.bad(printable(place))}  ${this.paint.strong(printable(subject))}`,
        ...indented(details.filter((line) => line !== undefined).map(printable)),
      ]);
    const checks = clusterFirst(expectations)
      .filter(({ passed }) => !passed)
      .map((check) =>
        failure(`${file}:${check.line}`, check.description, [
          `expected ${check.expected}, saw ${check.saw}`,
          ...(check.explanation?.split('\n') ?? []),
          describeFailedRuns(check),
          `replay: ${check.failure?.replay ?? replay}`,
        ]),
      );
    return status === 'error' ? [failure(file, 'could not run', [reason, `replay: ${replay}`]), ...checks] : checks;
  }

  private tally(results: readonly RunOutline[]): string {
    const tone = results.some(isFailure) ? 'bad' : 'good';
    return this.paint.strong(this.paint[tone](tallyOf(results)));
  }
}

/** What is wrong with the cluster may be the cause of every other failure. */
const clusterFirst = <Check extends JudgedCheck>(checks: readonly Check[]) =>
  checks.toSorted((a, b) => Number(b.check === BLOCKING_CHECK) - Number(a.check === BLOCKING_CHECK));

/** A traceback's last line names the error. */
function abridged(message: string): string {
  const lines = message.split('\n');
  return lines.length > 2 ? `${lines[0]} … ${lines.at(-1)}` : message;
}

function paragraph(lines: readonly string[]): string {
  return `${lines.join('\n')}\n\n`;
}
