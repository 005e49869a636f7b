import { note } from '../blocks/blocks.ts';
import { htmlOf } from '../blocks/html.ts';
import { type Content, html } from '../html/markup.ts';
import { NOT_F5, page } from '../html/page.ts';
import { badge, card, charts, entry, folded, row, section, table } from '../html/parts.ts';
import type { Chart, Timeline } from '../html/timeline.ts';
import { plainTimeline } from '../html/timeline.ts';
import {
  adviceOf,
  candidatesTable,
  hasIntervals,
  inOrder,
  isUnrecovered,
  NOT_IN_F5,
  notesOf,
  objectiveLine,
  rematchTable,
  sizingTable,
  sweepSize,
  verdictHeading,
  withInterval,
} from './blocks.ts';
import { goodputIntervals, paretoPlot } from './drawings.ts';
import type { TuningResult, TuningVerdict } from './result.ts';

const MAX_OPEN = 3;

const MEANINGS: Record<TuningVerdict, string> = {
  clear: 'One capacity-reduction setting served more requests within your latency limits than the others.',
  'no-clear-winner': 'The best capacity-reduction settings served about as many requests within your latency limits.',
  'not-needed': 'This load stays within your latency limits with no capacity reduction.',
  'none-meets-objective': 'No capacity-reduction setting served enough requests within your latency limits.',
};

const NOT_ROBUST = ' That lead is not certain under other assumptions about how F5 throttles.';

const REMATCH =
  'F5 does not document when its throttle starts, what it limits or how it recovers, so the best candidates ran again ' +
  'under other assumptions. The best of each row is bold.';

const COLUMN_MEANINGS = {
  'goodput %': 'requests served within both limits, of all that arrived',
  'vs first': "goodput minus the first row's, on the same seeds",
  'rejected %': 'requests that capacity reduction rejected',
  'worst from':
    'the start of the window with the least goodput, and then the percent served within the limits and rejected in it',
  'TTFT p99 s': 'the 99th percentile of time to first token, in seconds',
  'recovery s': 'the longest time, in seconds, for which over a tenth of admitted requests missed the limits',
  turns: 'how often capacity reduction changed direction',
  'over limit': 'served requests that exceeded the limit on time to first token (TTFT) or inter-token latency (ITL)',
  'on the Pareto front':
    'it meets the objective, and clearly beats each row above it in rejections or TTFT. ' +
    'Attainment is the percent of admitted requests within both limits',
};

/** The report of `tune`: the verdict and what to do, and then the evidence. */
export function tunePage(result: TuningResult): Iterable<string> {
  const { recommendation, analyzer, environment } = result;
  const [words, tone] = verdictHeading(result);
  const winner = recommendation.verdict === 'clear' && recommendation.robust ? `: ${recommendation.candidate}` : '';
  const caveat = recommendation.verdict === 'clear' && !recommendation.robust ? NOT_ROBUST : '';
  const scope = `${MEANINGS[recommendation.verdict]}${caveat} ${sweepSize(result)}. Tested: Weighbridge's analyzer ${analyzer.version} on ${environment}. ${NOT_F5}`;
  const rematches = rematchTable(result);
  return page({ command: 'tune', tone, verdict: words + winner, scope }, [
    section('Recommendation', card(advice(result))),
    section('Candidates', [drawings(result), card(candidates(result))]),
    result.sizing && section('Pods and load', card(htmlOf(sizingTable(result)))),
    rematches && section('Under other assumptions', card(htmlOf([note(REMATCH, 'quiet'), rematches]))),
    section(result.scenarios.length === 1 ? 'Scenario' : 'Scenarios', scenarioEntries(result)),
  ]);
}

function advice(result: TuningResult): Content {
  const { patch } = result.recommendation;
  return [
    htmlOf(adviceOf(result)),
    patch && folded('The merge patch on the F5BigAnalyzer', html`<pre>${JSON.stringify(patch, null, 2)}</pre>`),
    htmlOf(notesOf(result)),
  ];
}

const SYMBOLS = [
  ['chosen', '●', 'recommended'],
  ['contender', '●', 'on the Pareto front'],
  ['quiet', '●', 'too close to call'],
  ['quiet', '•', 'beaten by one above and to its left'],
  ['quiet', '○', 'misses the objective'],
].map(([tone, symbol, meaning]) => html`<span class="symbol"><b class="${tone}">${symbol}</b> ${meaning}</span> `);

function drawings(result: TuningResult): Content {
  const interval = hasIntervals(result)
    ? `with a ${result.confidencePercent}% confidence interval`
    : 'with no confidence interval';
  return html`<div class="pair">
    <div class="card"><h3>Goodput</h3>
      <p class="quiet">Requests served within the limits, ${interval}.</p>${goodputIntervals(result)}</div>
    <div class="card"><h3>Pareto front</h3>
      <p class="quiet">Goodput against time to first token: up and left is better. Candidates that coincide share a number.</p>
      <p class="quiet">${SYMBOLS}</p>${paretoPlot(result)}</div>
  </div>`;
}

function candidates(result: TuningResult): Content {
  const meanings = Object.entries(COLUMN_MEANINGS).map(
    ([column, meaning]) => html`<li><b>${column}</b>: ${meaning}</li>`,
  );
  return [
    html`<p class="quiet">A candidate is named after its capacity-reduction preset and the analyzer's schedule.</p>`,
    htmlOf(candidatesTable(result)),
    html`<ul class="quiet">${meanings}${result.candidates.some(isUnrecovered) && html`<li>A &gt; marks a run that ended before it recovered.</li>`}</ul>`,
  ];
}

function scenarioEntries(result: TuningResult): Content {
  return result.scenarios.map((scenario, index) => {
    const timeline = tuningTimeline(result, index);
    const rows = inOrder(result).map((candidate) => {
      const own = candidate.scenarios[index];
      if (!own) return undefined;
      const goodput = withInterval(own.figures.goodputPercent);
      const remarks = [
        !candidate.availableInF5 && badge('warn', NOT_IN_F5),
        !own.meetsObjective && badge('plain', 'misses the objective'),
      ];
      return row([html`${candidate.id} ${remarks}`, goodput, html`<code class="command">${own.replay}</code>`]);
    });
    const summary = html`<b>${scenario.name}</b><span class="quiet">${scenario.file}</span>`;
    return entry(`scenario-${index + 1}`, index < MAX_OPEN, summary, [
      html`<p>Objective: ${objectiveLine(scenario)}.</p>`,
      timeline && [
        html`<p class="quiet">The charts show the first seed under the leader, and under the best of each other preset: ${timeline.views[0]?.charts[0]?.lines.map(({ label }) => label).join(', ')}.</p>`,
        charts(timeline),
      ],
      folded('Each candidate in this scenario', table(['candidate', 'goodput %', 'replay'], rows, 'prose')),
    ]);
  });
}

/** None is green or blue, which mean the recommended candidate and the Pareto front in the drawings. */
const OTHER_COLORS = [1, 3, 4, 'ink'] as const;
const MAX_LINES = OTHER_COLORS.length;

/** The first seed of one scenario under the leader, and under the best of each other preset. */
function tuningTimeline(result: TuningResult, scenario: number): Timeline | undefined {
  const order = inOrder(result);
  const chosen = order.find(({ id }) => id === result.recommendation.candidate);
  const bestOfEach = order.filter(
    (candidate) => candidate === order.find(({ settings }) => settings.reduction === candidate.settings.reduction),
  );
  const off = bestOfEach.find(({ settings }) => settings.reduction === 'off');
  const courses = [...new Set([chosen, order[0], off, ...bestOfEach, ...order])]
    .flatMap((candidate) => {
      const course = candidate?.scenarios[scenario]?.course;
      return candidate && course ? [{ ...course, label: candidate.id }] : [];
    })
    .slice(0, MAX_LINES);
  if (!courses[0]?.goodputPercent.length) return undefined;
  const { fromSeconds, stepSeconds, goodputPercent } = courses[0];
  const others = courses.filter(({ label }) => label !== chosen?.id).map(({ label }) => label);
  const chart = (title: string, key: 'goodputPercent' | 'reductionPercent'): Chart => ({
    title,
    unit: 'percent',
    isTall: key === 'goodputPercent',
    checks: [],
    lines: courses.map(({ label, [key]: values }) => ({
      label,
      color: OTHER_COLORS[others.indexOf(label)] ?? 'good',
      values,
    })),
  });
  const charts = [chart('Goodput', 'goodputPercent'), chart('Capacity reduction', 'reductionPercent')];
  const title = `Seed ${result.scenarios[scenario]?.firstSeed}`;
  return plainTimeline(fromSeconds, stepSeconds, goodputPercent.length, [{ title, charts, pods: [] }]);
}
