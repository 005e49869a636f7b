import { dirname } from 'node:path';
import { formatSeconds } from '../../platform/duration.ts';
import { formatCount } from '../../platform/numbers.ts';
import { countOf } from '../../platform/wording.ts';
import { type Content, html } from '../html/markup.ts';
import { type Heading, NOT_F5, page } from '../html/page.ts';
import { abridged, badge, charts, command, entry, folded, section } from '../html/parts.ts';
import { fidelitySection } from './fidelity.ts';
import { assumptionsAndReplay, checkId, checksTable, hasRun, noticeList, summaryTable } from './page-tables.ts';
import { runTimeline } from './page-timeline.ts';
import {
  describeFailedRuns,
  describeReading,
  describeRun,
  type JudgedScenario,
  judgedScenarios,
  repeatFindings,
  repeatScope,
} from './repeats.ts';
import type { RunResult, ScenarioResult, TestedAnalyzer } from './result.ts';
import type { RunDetail } from './series.ts';
import { timingLines } from './wording.ts';

const MAX_OPEN = 3;
const MAX_FAILURES = 8;
const STATUSES = {
  error: { order: 0, badge: badge('bad', 'error') },
  failed: { order: 1, badge: badge('bad', 'fail') },
  passed: { order: 2, badge: badge('good', 'pass') },
  skipped: { order: 3, badge: badge('plain', 'skip') },
};

interface Shown extends JudgedScenario {
  readonly id: string;
  /** The worst run, and then each other that was the first to fail some check. */
  readonly runs: readonly RunDetail[];
}

/** The report of `run`: the verdict, what failed, and then each scenario, the worst first. */
export function runPage(run: RunResult, details: readonly RunDetail[]): Iterable<string> {
  const shown = judgedScenarios(run)
    .map((scenario, index): Shown => {
      const worst = details[index] ?? { result: scenario.judged, series: undefined, baselines: [] };
      return { ...scenario, id: `run-${index + 1}`, runs: [worst, ...(worst.otherFailures ?? [])] };
    })
    .sort((a, b) => STATUSES[a.judged.status].order - STATUSES[b.judged.status].order);
  return page(headingOf(run), sections(shown));
}

function* sections(shown: readonly Shown[]): Generator<Content> {
  const failures = shown.flatMap(failuresOf);
  const cards = abridged(failures, MAX_FAILURES, (some) => some);
  if (failures.length > 0) yield section('What failed', cards);
  const warnings = shown.flatMap(({ id, judged: { name, notices } }) =>
    notices
      .filter(({ level }) => level === 'warning')
      .map((notice) => ({ ...notice, scenario: html`<a href="#${id}">${name}</a>` })),
  );
  // A lone scenario is open, and shows its own.
  if (warnings.length > 0 && shown.length > 1) yield section('Warnings', noticeList(warnings));
  yield html`<h2>${shown.length === 1 ? 'Scenario' : 'Scenarios'}</h2>`;
  if (shown.length > MAX_OPEN)
    yield html`<input type="search" class="filter" aria-label="Filter the scenarios" placeholder="Filter by name, folder or verdict">
      <output class="matches quiet"></output>`;
  const folders = [...new Set(shown.map(({ judged }) => dirname(judged.file)))];
  const isOpen = (detail: Shown) =>
    shown.length <= MAX_OPEN || (!detail.judged.passed && shown.indexOf(detail) < MAX_OPEN);
  for (const folder of folders) {
    if (folders.length > 1) yield html`<section class="folder"><h3>${folder}</h3>`;
    for (const detail of shown.filter(({ judged }) => dirname(judged.file) === folder))
      yield scenario(detail, isOpen(detail));
    if (folders.length > 1) yield html`</section>`;
  }
}

function analyzerName({ name, version }: TestedAnalyzer): string {
  if (name === 'none') return 'no analyzer';
  return name === 'weighbridge' ? `Weighbridge's analyzer ${version}` : `the analyzer ${name} ${version}`;
}

function headingOf({ passed, repeats, scenarios }: RunResult): Heading {
  const verdicts: readonly Pick<ScenarioResult, 'status'>[] = repeats ?? scenarios;
  const count = (wanted: ScenarioResult['status']) => verdicts.filter(({ status }) => status === wanted).length;
  const words = { failed: 'failed', error: 'could not run', passed: 'passed', skipped: 'skipped' } as const;
  const tally = (['failed', 'error', 'passed', 'skipped'] as const)
    .filter((status) => count(status) > 0)
    .map(
      (status, index) =>
        `${index === 0 ? countOf(count(status), 'scenario') : formatCount(count(status))} ${words[status]}`,
    );
  const ran = scenarios.filter(hasRun);
  const tested = new Set(ran.map(({ analyzer, environment }) => `${analyzerName(analyzer)} on ${environment}`));
  const isOurs = ran.some(({ analyzer }) => analyzer.name === 'weighbridge');
  return {
    command: 'run',
    tone: passed ? 'good' : 'bad',
    verdict: tally.join(', ') || 'No scenario ran',
    scope: [tested.size > 0 ? `Tested: ${[...tested].join('; ')}.` : 'Nothing was tested.', isOurs && ` ${NOT_F5}`],
  };
}

function failuresOf({ id, judged: { name, file, status, reason, expectations } }: Shown): Content[] {
  const card = (target: string, title: string, place: string, body: Content) =>
    html`<article class="card bad">
      <h3><a href="#${target}">${name}: ${title}</a> <code class="quiet">${place}</code></h3>${body}
    </article>`;
  const checks = expectations.flatMap((check, index) => {
    const { passed, description, line, expected, saw, explanation, failure } = check;
    if (passed) return [];
    const runs = describeFailedRuns(check);
    const body = html`<p>Expected ${expected}, saw <b>${saw}</b>.${runs && ` It ${runs}.`}</p>
      ${explanation && html`<p class="quiet lines">${explanation}</p>`}${failure && command(failure.replay)}`;
    return [card(checkId(id, index), description, `${file}:${line}`, body)];
  });
  return status === 'error'
    ? [card(id, 'could not run', file, html`<p class="lines">${reason}</p>`), ...checks]
    : checks;
}

function scenario({ id, judged: result, repeats, runs }: Shown, isOpen: boolean): Content {
  const { name, description, status, reason, expectations, notices, seed, reading } = result;
  const passedChecks = expectations.filter(({ passed }) => passed).length;
  const warnings = notices.filter(({ level }) => level === 'warning').length;
  const remarks = [
    ...(warnings > 0 ? [countOf(warnings, 'warning')] : []),
    ...(repeats ? [repeatScope(repeats)] : []),
    ...(hasRun(result) ? [`${passedChecks} of ${countOf(expectations.length, 'check')} passed`] : []),
  ];
  const conditions = [
    `${formatSeconds(result.durationSeconds)} on ${result.environment}`,
    `policy ${result.policy}`,
    `seed ${seed}`,
    ...(reading ? [describeReading(reading)] : []),
    ...(hasRun(result) ? [analyzerName(result.analyzer)] : []),
  ];
  const summary = html`${STATUSES[status].badge}<b>${name}</b><span class="gist">${reason ?? description}</span>
    <span class="quiet">${remarks.join(' · ')}</span>`;
  return entry(id, isOpen, summary, [
    description && html`<p>${description}</p>`,
    html`<p class="quiet">${conditions.join(' · ')} · <a href="#${id}">link to this scenario</a></p>`,
    reason && html`<p class="lines">${reason}</p>`,
    repeats && repeatFindings(repeats).map((finding) => html`<p><b>${finding}</b></p>`),
    (hasRun(result) || expectations.length > 0) && checksTable(id, expectations, runs),
    noticeList(notices),
    runs.map((run, index) => {
      const label = repeats && describeRun(run.result);
      return index === 0 ? figuresAndCharts(run, label) : folded(`On ${label}`, figuresAndCharts(run, label));
    }),
    assumptionsAndReplay(result),
  ]);
}

function figuresAndCharts(detail: RunDetail, label: string | undefined): Content {
  const { result, series, baselines } = detail;
  return [
    hasRun(result) && summaryTable([result, ...baselines.map((baseline) => baseline.result)]),
    hasRun(result) && timingLines(result).map((line) => html`<p class="quiet">${line}</p>`),
    series && charts({ ...runTimeline(detail, series), run: label }),
    result.fidelity && fidelitySection(result.fidelity, series?.fidelity),
    command(result.replay),
  ];
}
