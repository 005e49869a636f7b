import { formatSeconds } from '../../platform/duration.ts';
import type { Chart, Column, Line } from '../html/timeline.ts';
import { across, backendColor, bandLines, pooled, type Rival, rivalLines, rounded, sum } from './chart-lines.ts';
import type { Band, MemberSeries, RuleSeries } from './series.ts';

const CHECKS = ['weight', 'annotation-weight', 'share'];
/** A share of fewer requests than this is mostly chance. */
const REQUESTS_FOR_A_SHARE = 100;
const MIN_BLOCKS = 8;
/** A bucket this long can hide a spike, so its extremes are shaded. */
const LONG_BUCKET_SECONDS = 20;

interface Split {
  readonly rule: RuleSeries;
  readonly bucketSeconds: number;
  readonly rivals: readonly Rival<RuleSeries>[];
}

/** How many buckets it takes for each of `parts` to get enough requests. */
function blockSize({ requests: { admitted } }: RuleSeries, parts: number): number {
  const wanted = Math.ceil((REQUESTS_FOR_A_SHARE * parts * admitted.length) / Math.max(1, sum(admitted)));
  return Math.max(1, Math.min(wanted, Math.floor(admitted.length / MIN_BLOCKS)));
}

const noteOf = (seconds: number) =>
  `thick: weight, as a percent of the rule's total · thin: share delivered in each ${formatSeconds(seconds)}`;

function rangeOf({ min, max }: Band): Line['range'] {
  return min.some((value, at) => value !== max[at]) ? { low: rounded(min), high: rounded(max) } : undefined;
}

/** Baselines are drawn for `lead` alone, or for the pod in its place where they have none of that name. */
export function podWeightChart(split: Split, focus: readonly MemberSeries[], lead: string | undefined): Chart {
  const { rule, bucketSeconds, rivals } = split;
  const size = blockSize(rule, rule.members.length);
  const others = rule.members.filter((member) => !focus.includes(member));
  const ofOthers = (part: 'min' | 'mean' | 'max') => others.map(({ weight }) => weight[part]);
  const place = rule.members.findIndex(({ pod }) => pod === lead);
  const leadOf = ({ members }: RuleSeries) => members.find(({ pod }) => pod === lead) ?? members[place] ?? members[0];
  const lines: Line[] = [
    ...focus.map(({ pod, weight, share }, color) => ({
      label: pod,
      color,
      values: rounded(weight.last ?? weight.mean),
      range: bucketSeconds >= LONG_BUCKET_SECONDS ? rangeOf(weight) : undefined,
      delivered: rounded(pooled(share, rule.requests.admitted, size)),
    })),
    ...bandLines('other pod', ofOthers('mean'), ofOthers('min'), ofOthers('max')),
    ...rivalLines(
      rivals,
      (theirs) => `share of ${leadOf(theirs)?.pod}`,
      (theirs) => leadOf(theirs) && deliveredTo([leadOf(theirs) as MemberSeries], theirs, theirs.members.length),
    ),
  ];
  const note = noteOf(size * bucketSeconds);
  return { title: 'Weight against delivered share', note, unit: 'percent', isTall: true, checks: CHECKS, lines };
}

export const backendsOf = ({ members }: RuleSeries) => [...new Set(members.map(({ backend }) => backend))];

/** The share of some members together, as one of so many `parts`. */
function deliveredTo(members: readonly MemberSeries[], rule: RuleSeries, parts: number): Column {
  const shares = members.map(({ share }) => share);
  return rounded(pooled(across(shares, sum), rule.requests.admitted, blockSize(rule, parts)));
}

/** None where it would repeat the pods' chart, or be one line at 100%. Of several baselines, none is drawn. */
export function backendWeightCharts({ rule, bucketSeconds, rivals }: Split): Chart[] {
  const { policy, series: theirs } = (rivals.length === 1 && rivals[0]) || {};
  const [own, others] = [backendsOf(rule), theirs ? backendsOf(theirs) : []];
  if (others.length < 2 && (own.length < 2 || own.length === rule.members.length)) return [];
  const names = [...new Set([...own, ...others])];
  const linesOf = (each: RuleSeries) =>
    backendsOf(each).map((name, _, all) => {
      const members = each.members.filter(({ backend }) => backend === name);
      const weights = members.map(({ weight }) => weight.last ?? weight.mean);
      const delivered = deliveredTo(members, each, all.length);
      return {
        label: name,
        color: backendColor(names.indexOf(name)),
        values: rounded(across(weights, sum)),
        delivered,
      };
    });
  const dashed = (theirs ? linesOf(theirs) : []).map((line) => ({
    ...line,
    label: `${policy}, ${line.label}`,
    isDashed: true,
  }));
  const note = noteOf(blockSize(rule, own.length) * bucketSeconds);
  return [{ title: 'By backend', note, unit: 'percent', checks: CHECKS, lines: [...linesOf(rule), ...dashed] }];
}
