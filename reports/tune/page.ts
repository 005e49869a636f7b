import { type Content, html } from '../html/markup.ts';
import { NOT_F5, page } from '../html/page.ts';
import { badge, charts, command, entry, folded, row, section, table } from '../html/parts.ts';
import type { Timeline } from '../html/timeline.ts';
import { countOf } from '../text/figures.ts';
import { goodputIntervals, paretoPlot } from './drawings.ts';
import type { CandidateResult, TuningResult, TuningVerdict } from './result.ts';
import {
  COLUMN_MEANINGS,
  HEADINGS,
  inOrder,
  isUnrecovered,
  objectiveLine,
  outcomeOf,
  rowOf,
  SIZING_HEADINGS,
  sizingRows,
  verdictHeading,
  withReach,
} from './table.ts';

const MAX_OPEN = 3;
const TONES = { green: 'good', yellow: 'warn', red: 'bad' } as const;

const MEANINGS: Record<TuningVerdict, string> = {
  clear: 'One capacity-reduction setting served more requests within your latency limits than the others.',
  'no-clear-winner': 'The best capacity-reduction settings served about as many requests within your latency limits.',
  'not-needed': 'This load stays within your latency limits with no capacity reduction.',
  'none-meets-objective': 'No capacity-reduction setting served enough requests within your latency limits.',
};

const card = (content: Content) => html`<div class="card">${content}</div>`;

/** The report of `tune`: the verdict and what to do, and then the evidence. */
export function tunePage(result: TuningResult): Iterable<string> {
  const { recommendation, candidates, seeds, runs, analyzer, environment } = result;
  const [words, color] = verdictHeading(result);
  const winner = recommendation.verdict === 'clear' && recommendation.robust ? `: ${recommendation.candidate}` : '';
  const verdict = `${words.charAt(0)}${words.slice(1).toLowerCase()}${winner}`;
  const size = [countOf(candidates.length, 'candidate'), countOf(seeds, 'seed'), countOf(runs, 'run')].join(', ');
  const scope = `${MEANINGS[recommendation.verdict]} ${size}. Tested: Weighbridge's analyzer ${analyzer.version} on ${environment}. ${NOT_F5}`;
  return page({ command: 'tune', tone: TONES[color], verdict, scope }, [
    section('Recommendation', card(advice(result))),
    section('Candidates', [drawings(result), card(candidatesTable(result))]),
    result.sizing &&
      section(
        'Pods and load',
        card(
          table(
            SIZING_HEADINGS,
            sizingRows(result).map((cells) => row(cells)),
          ),
        ),
      ),
    rematches(result),
    section(result.scenarios.length === 1 ? 'Scenario' : 'Scenarios', scenarioEntries(result)),
  ]);
}

function advice({ recommendation: { text, patch, commands }, notes, warnings }: TuningResult): Content {
  return [
    text.map((sentences) => html`<p>${sentences}</p>`),
    commands.map(command),
    patch && folded('The merge patch on the F5BigAnalyzer', html`<pre>${JSON.stringify(patch, null, 2)}</pre>`),
    notes.map((note) =>
      warnings.includes(note)
        ? html`<p>${badge('warn', 'warning')} ${note}</p>`
        : html`<p class="quiet">Note: ${note}</p>`,
    ),
  ];
}

function drawings(result: TuningResult): Content {
  const hasIntervals = result.candidates.some(({ figures }) => figures.goodputPercent.low !== null);
  const reach = hasIntervals ? `with a ${result.confidencePercent}% confidence interval` : 'with no interval to give';
  return html`<div class="pair">
    <div class="card"><h3>Goodput</h3>
      <p class="quiet">Requests served within the limits, ${reach}.</p>${goodputIntervals(result)}</div>
    <div class="card"><h3>Pareto front</h3>
      <p class="quiet">Up and left is better. <b class="chosen">●</b> recommended, <b class="contender">●</b> on the
        front of goodput, rejections and TTFT, ● beaten, ○ misses the objective.</p>${paretoPlot(result)}</div>
  </div>`;
}

function nameOf({ id, availableInF5 }: CandidateResult, meetsObjective = true): Content {
  return html`${id} ${!availableInF5 && badge('warn', "not in F5's product")}
    ${!meetsObjective && badge('plain', 'misses the objective')}`;
}

function candidatesTable(result: TuningResult): Content {
  const rows = inOrder(result).map((candidate) => {
    const {
      cells: [, ...figures],
      remark,
    } = rowOf(candidate, result.reference);
    const standing = [candidate.onParetoFront && 'on the Pareto front', remark].filter(Boolean).join(': ');
    const cells = [nameOf(candidate), ...figures, html`<span class="remark">${standing}</span>`];
    return row(cells, candidate.id === result.recommendation.candidate ? 'strong' : '');
  });
  const meanings = Object.entries(COLUMN_MEANINGS).map(
    ([column, meaning]) => html`<li><b>${column}</b>: ${meaning}</li>`,
  );
  return [
    html`<p class="quiet">A candidate is named by its aggressiveness and its schedule.</p>`,
    table([...HEADINGS, 'standing'], rows),
    html`<ul class="quiet">${meanings}${result.candidates.some(isUnrecovered) && html`<li>A &gt; marks a run that ended before it recovered.</li>`}</ul>`,
  ];
}

function rematches({ otherAssumptions, confirmation }: TuningResult): Content {
  const all = [...otherAssumptions, ...(confirmation ? [{ ...confirmation, name: 'fresh seeds' }] : [])];
  if (!all[0]) return undefined;
  const ids = all[0].candidates.map(({ id }) => id);
  const rows = all.map((rematch) => {
    const { name, candidates, holds, tooClose, best, lead } = rematch;
    const goodputs = candidates.map(({ id, figures }) => {
      const goodput = withReach(figures.goodputPercent);
      return id === best ? html`<b>${goodput}</b>` : goodput;
    });
    return row([
      name,
      ...goodputs,
      lead && withReach(lead.goodputPercent),
      badge(tooClose ? 'plain' : holds ? 'good' : 'warn', outcomeOf(rematch)),
    ]);
  });
  const why = html`<p class="quiet">F5 does not say how its throttle triggers, cuts or recovers, so the leaders ran
    again under other assumptions. The best of each row is bold. The lead is the first minus its closest rival.</p>`;
  return section('Under other assumptions', card([why, table(['goodput % with', ...ids, 'lead', 'conclusion'], rows)]));
}

function scenarioEntries(result: TuningResult): Content {
  return result.scenarios.map((scenario, index) => {
    const timeline = courseTimeline(result, index);
    const rows = inOrder(result).map((candidate) => {
      const own = candidate.scenarios[index];
      if (!own) return undefined;
      const goodput = withReach(own.figures.goodputPercent);
      return row([nameOf(candidate, own.meetsObjective), goodput, html`<code class="command">${own.replay}</code>`]);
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

/** Green is the recommended candidate's, as in the drawings. */
const OTHER_COLORS = [0, 1, 3, 4];
const MAX_LINES = OTHER_COLORS.length;

/** The first seed of one scenario under the leader, and under the best of each other preset. */
function courseTimeline(result: TuningResult, scenario: number): Timeline | undefined {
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
  const chart = (title: string, key: 'goodputPercent' | 'reductionPercent') => ({
    ...({ title, unit: 'percent', isTall: key === 'goodputPercent', checks: [] } as const),
    lines: courses.map(({ label, [key]: values }, index) => ({
      label,
      color: label === chosen?.id ? ('good' as const) : (OTHER_COLORS[index] ?? 0),
      values,
    })),
  });
  const charts = [chart('Goodput', 'goodputPercent'), chart('Capacity reduction', 'reductionPercent')];
  return {
    ...{ fromSeconds, stepSeconds, steps: goodputPercent.length },
    untilSeconds: fromSeconds + stepSeconds * goodputPercent.length,
    views: [{ title: `Seed ${result.scenarios[scenario]?.firstSeed}`, charts, pods: [] }],
    ...{ moments: [], events: [], checks: [] },
  };
}
