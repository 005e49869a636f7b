import { formatLatency, formatSeconds } from '../../platform/duration.ts';
import { formatCount, formatPercent } from '../../platform/numbers.ts';
import { type Content, html } from '../html/markup.ts';
import { abridged, badge, command, folded, row, table } from '../html/parts.ts';
import { labelOf } from './comparison.ts';
import { replayLines } from './metrics-replay.ts';
import { describeFailedRuns, describeRun, type JudgedCheck } from './repeats.ts';
import type { Notice, ScenarioResult, Summary } from './result.ts';
import type { RunDetail } from './series.ts';
import { formatGpuHours } from './wording.ts';

const MAX_NOTICES = 5;
const MAX_WARNINGS = 20;

const latency = (latencyMs: number | null) => (latencyMs === null ? '–' : formatLatency(latencyMs));

/** The most telling first, since a phone shows only three. */
const FIGURES: Record<string, (summary: Summary) => string> = {
  'TTFT p99': ({ ttftMs }) => latency(ttftMs.p99),
  Rejected: ({ rejected }) => formatCount(rejected),
  Failed: ({ failed }) => formatCount(failed),
  Unfinished: ({ unfinished }) => formatCount(unfinished),
  Requests: ({ requests }) => formatCount(requests),
  Retries: ({ retries }) => formatCount(retries),
  'Tokens/s': ({ outputTokensPerSecond }) => formatCount(outputTokensPerSecond),
  'TTFT p50': ({ ttftMs }) => latency(ttftMs.p50),
  'ITL p99': ({ itlMs }) => latency(itlMs.p99),
  'Latency p99': ({ latencyMs }) => latency(latencyMs.p99),
  'Cache hits': ({ cacheHitPercent = null }) => (cacheHitPercent === null ? '–' : formatPercent(cacheHitPercent)),
  'GPU-hours': ({ gpuHours = 0 }) => formatGpuHours(gpuHours),
};

export const hasRun = ({ status }: ScenarioResult) => status === 'passed' || status === 'failed';
export const checkId = (runId: string, index: number) => `${runId}-check-${index + 1}`;

/** Tells the page's script whose charts show a check, and its place among the checks of that run. */
function chartsOf({ failure, line, description, saw }: JudgedCheck, charted: readonly RunDetail[]): Content {
  const run = failure ? charted.find(({ result }) => result.replay === failure.replay) : charted[0];
  if (!run?.series) return undefined;
  const index = run.result.expectations.findIndex(
    (own) => own.line === line && own.description === description && own.saw === saw,
  );
  return html` data-run="${describeRun(run.result)}" data-check="${index}"`;
}

export function checksTable(runId: string, expectations: readonly JudgedCheck[], charted: readonly RunDetail[]) {
  if (expectations.length === 0) return html`<p class="quiet">No checks: the scenario expects nothing.</p>`;
  const rows = expectations.map((check, index) => {
    const { passed, description, expected, saw, failure } = check;
    const runs = describeFailedRuns(check);
    const id = checkId(runId, index);
    return html`<tr id="${id}"${chartsOf(check, charted)}>
      <th scope="row">${passed ? badge('good', 'pass') : badge('bad', 'fail')} <a href="#${id}">${description}</a></th>
      <td data-label="Expected">${expected}</td>
      <td data-label="Saw"><span class="${passed ? '' : 'bad'}">${saw}${runs && ` (${runs})`}</span>${failure && command(failure.replay)}</td>
    </tr>`;
  });
  return table(['Check', 'Expected', 'Saw'], rows, 'prose');
}

/** The run, and then its baselines. */
export function summaryTable(results: readonly ScenarioResult[]): Content {
  const rows = results.map((result) =>
    hasRun(result)
      ? row([labelOf(result, results), ...Object.values(FIGURES).map((figure) => figure(result.summary))])
      : row([`${result.label ?? result.policy} did not run: ${result.reason}`]),
  );
  return table(['Policy', ...Object.keys(FIGURES)], rows);
}

/** `subject` names the scenario, where a list has those of several. */
type ListedNotice = Notice & { readonly scenario?: Content };

export function noticeList(notices: readonly ListedNotice[]): Content {
  const item = ({ level, source, message, atSeconds, count, scenario }: ListedNotice) => {
    const origin = atSeconds !== undefined && `${source} at ${formatSeconds(atSeconds)}: `;
    return html`<li>${level === 'warning' ? badge('warn', 'warning') : badge('plain', 'note')}
      <span class="lines">${scenario && html`<b>${scenario}</b>: `}${origin}${message}${count > 1 && ` (${formatCount(count)} times)`}</span></li>`;
  };
  const warnings = notices.filter(({ level }) => level === 'warning');
  const notes = notices.filter(({ level }) => level !== 'warning');
  return abridged(
    [...warnings, ...notes],
    Math.max(MAX_NOTICES, Math.min(warnings.length, MAX_WARNINGS)),
    (some) => html`<ul class="findings">${some.map(item)}</ul>`,
  );
}

export function assumptionsAndReplay({ analyzer: { assumptions }, metricsReplay }: ScenarioResult): Content {
  return [
    metricsReplay && folded('Recorded metrics, replayed', html`<pre>${replayLines(metricsReplay).join('\n')}</pre>`),
    Object.keys(assumptions).length > 0 &&
      folded('Our assumptions, where F5 documents none', html`<pre>${JSON.stringify(assumptions, null, 2)}</pre>`),
  ];
}
