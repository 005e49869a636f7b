import { formatSeconds } from '../../platform/duration.ts';
import { note, table } from '../blocks/blocks.ts';
import { indented, terminalLines } from '../blocks/terminal.ts';
import { printable } from '../text/printable.ts';

/** What Weighbridge's analyzer made of a cluster's own metrics, beside the weights that the cluster had. */
export interface MetricsReplay {
  /** With `snapshot`, one reading of each pod was held steady. */
  readonly basis: 'history' | 'snapshot';
  readonly rules: readonly ReplayedRule[];
}

export interface ReplayedRule {
  readonly kind: string;
  readonly namespace: string;
  readonly route: string;
  readonly rule: number;
  readonly durationSeconds: number;
  /** Where the replay's analyzer differs from the scenario's. */
  readonly notes: readonly string[];
  /** Set where the scenario's own script gave the replayed weights. */
  readonly byScript?: true;
  readonly members: readonly ReplayedMember[];
}

interface ReplayedMember {
  readonly pod: string;
  /** What the cluster called it, or its address there. */
  readonly recordedAs: string | null;
  /** The number in the annotation, and the percent of the rule's traffic that it means. Null where not known. */
  readonly recordedWeight: number | null;
  readonly recordedPercent: number | null;
  readonly replayedWeight: number | null;
  readonly replayedPercent: number;
  /** The analyzer's, for its last decision on a new sample. */
  readonly reason: string;
}

const CAVEAT = [
  "The formula is Weighbridge's, not F5's, so a difference is not an error in F5's. Recorded metrics cannot respond to",
  'new weights, so a change shows which way ours would go, not where it would settle.',
];

const SCRIPT_CAVEAT = 'Recorded metrics cannot respond to new weights, so a change shows only which way they would go.';

function weightText(weight: number | null, percent: number | null): string {
  return `${weight ?? 'none'} (${percent === null ? 'share unknown' : `${Number(percent.toFixed(percent < 1 ? 2 : 1))}%`})`;
}

function tableOf(members: readonly ReplayedMember[]) {
  const rows = members.map(({ pod, recordedAs, reason, ...member }) => ({
    cells: [
      recordedAs === null || recordedAs === pod ? pod : `${pod} (${recordedAs})`,
      weightText(member.recordedWeight, member.recordedPercent),
      weightText(member.replayedWeight, member.replayedPercent),
      reason,
    ],
  }));
  return table(['pod', 'recorded', 'replayed', 'last decision'], rows, { isProse: true });
}

export function replayLines({ basis, rules }: MetricsReplay): string[] {
  if (rules.length === 0) return ["recorded metrics: none comes from a pod that receives a route's traffic"];
  const tables = rules.flatMap(({ kind, namespace, route, rule, durationSeconds, notes, members }) => {
    const span = formatSeconds(durationSeconds);
    const what = basis === 'history' ? `${span} of recorded metrics` : `one snapshot of metrics, held for ${span},`;
    return [
      printable(`${what} replayed to the analyzer for ${kind} ${namespace}/${route}, rule ${rule}:`),
      ...indented(terminalLines([tableOf(members), notes.map((text) => note(text))])),
    ];
  });
  return [...tables, ...(rules.every(({ byScript }) => byScript) ? [SCRIPT_CAVEAT] : CAVEAT)];
}
