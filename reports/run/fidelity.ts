import { formatLatency } from '../../platform/duration.ts';
import { countOf } from '../../platform/wording.ts';
import { table } from '../blocks/blocks.ts';
import { htmlOf } from '../blocks/html.ts';
import { indented, terminalLines } from '../blocks/terminal.ts';
import { type Content, html } from '../html/markup.ts';
import { badge, charts } from '../html/parts.ts';
import type { Column, Timeline } from '../html/timeline.ts';
import { plainTimeline } from '../html/timeline.ts';

export const FIDELITY_FIGURES = ['ttftMs', 'itlMs', 'queue'] as const;
export type FidelityFigure = (typeof FIDELITY_FIGURES)[number];

export interface Compared<Value> {
  readonly recorded: Value;
  readonly simulated: Value;
}

/** A pod's means over the recording, in the cluster and in the scenario as `reproduce` wrote it. Null where there is none. */
export interface PodFidelity extends Readonly<Record<FidelityFigure, Compared<number | null>>> {
  readonly pod: string;
  /** The figures that are too far apart to trust the scenario. */
  readonly disagrees: readonly FidelityFigure[];
}

/** The same figures through time, for a few pods. */
export interface FidelityCurves {
  readonly stepSeconds: number;
  readonly pods: readonly ({ readonly pod: string } & Readonly<Record<FidelityFigure, Compared<Column>>>)[];
}

const FIGURES = {
  ttftMs: { title: 'TTFT', unit: 'ms', format: formatLatency },
  itlMs: { title: 'ITL', unit: 'ms', format: formatLatency },
  queue: { title: 'queue', unit: 'count', format: (count: number) => count.toFixed(count < 10 ? 1 : 0) },
} as const;
const MAX_ROWS = 16;

const shown = (figure: FidelityFigure, value: number | null) =>
  value === null ? 'none' : FIGURES[figure].format(value);

export const disagreeingFirst = <Pod extends Pick<PodFidelity, 'disagrees'>>(pods: readonly Pod[]) =>
  pods.toSorted((a, b) => b.disagrees.length - a.disagrees.length);

export function describeDisagreement(fidelity: PodFidelity): string {
  const facts = fidelity.disagrees.map((figure) => {
    const { recorded, simulated } = fidelity[figure];
    return `${FIGURES[figure].title} ${shown(figure, recorded)} recorded, ${shown(figure, simulated)} simulated`;
  });
  return `the mean figures of ${fidelity.pod} (${facts.join('; ')})`;
}

export function fidelityVerdict(pods: readonly PodFidelity[]): string {
  const off = pods.filter(({ disagrees }) => disagrees.length > 0).length;
  const verdict = off > 0 ? `disagrees with the recording on ${off} of` : 'agrees with the recording on';
  return `as reproduce wrote it, the scenario ${verdict} ${countOf(pods.length, 'pod')}`;
}

export function fidelityTable(pods: readonly PodFidelity[]) {
  const rows = disagreeingFirst(pods).map((pod) => {
    const values = FIDELITY_FIGURES.flatMap((figure) =>
      [pod[figure].recorded, pod[figure].simulated].map((value) => shown(figure, value)),
    );
    return {
      cells: [pod.pod, ...values, pod.disagrees.map((figure) => FIGURES[figure].title).join(', ') || 'nothing'],
    };
  });
  const headings = FIDELITY_FIGURES.flatMap((figure) => [`recorded ${FIGURES[figure].title}`, 'simulated']);
  const rest = rows.length > MAX_ROWS ? [{ cells: [`and ${rows.length - MAX_ROWS} more`] }] : [];
  return table(['pod', ...headings, 'disagrees on'], [...rows.slice(0, MAX_ROWS), ...rest], {
    telling: ['disagrees on'],
  });
}

export function fidelityLines(pods: readonly PodFidelity[]): string[] {
  return [`fidelity: ${fidelityVerdict(pods)}`, ...indented(terminalLines({ ...fidelityTable(pods), isProse: true }))];
}

export function fidelitySection(pods: readonly PodFidelity[], curves: FidelityCurves | undefined): Content {
  const isOff = pods.some(({ disagrees }) => disagrees.length > 0);
  return html`<p>${badge(isOff ? 'bad' : 'good', 'fidelity')} ${fidelityVerdict(pods)}.</p>
    ${htmlOf(fidelityTable(pods))}${curves && charts(overlayOf(curves))}`;
}

/** It has the recording's own time axis, since the run may be of a scenario that has been changed. */
function overlayOf({ stepSeconds, pods }: FidelityCurves): Timeline {
  const steps = pods[0]?.queue.recorded.length ?? 0;
  const views = pods.map((pod) => ({
    title: `Recorded and simulated: ${pod.pod}`,
    pods: [],
    charts: FIDELITY_FIGURES.map((figure) => ({
      title: `Mean ${FIGURES[figure].title} of ${pod.pod}`,
      unit: FIGURES[figure].unit,
      checks: [],
      lines: [
        { label: 'recorded', color: 'ink' as const, values: pod[figure].recorded },
        { label: 'simulated', color: 0, values: pod[figure].simulated, isDashed: true },
      ],
    })),
  }));
  return plainTimeline(0, stepSeconds, steps, views);
}
