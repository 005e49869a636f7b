import type { Chart, Line } from '../html/timeline.ts';
import { formatSeconds } from '../text/figures.ts';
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

/** Baselines are drawn for `lead` alone. */
export function podWeightChart(split: Split, focus: readonly MemberSeries[], lead: string | undefined): Chart {
  const { rule, bucketSeconds, rivals } = split;
  const size = blockSize(rule, rule.members.length);
  const others = rule.members.filter((member) => !focus.includes(member));
  const ofOthers = (part: 'min' | 'mean' | 'max') => others.map(({ weight }) => weight[part]);
  const lines: Line[] = [
    ...focus.map(({ pod, weight, share }, color) => ({
      label: pod,
      color,
      values: rounded(weight.last ?? weight.mean),
      range: bucketSeconds >= LONG_BUCKET_SECONDS ? rangeOf(weight) : undefined,
      delivered: rounded(pooled(share, rule.requests.admitted, size)),
    })),
    ...bandLines('other pod', ofOthers('mean'), ofOthers('min'), ofOthers('max')),
    ...rivalLines(rivals, `share of ${lead}`, ({ members, requests }) => {
      const member = members.find(({ pod }) => pod === lead);
      return member && pooled(member.share, requests.admitted, size);
    }),
  ];
  const note = noteOf(size * bucketSeconds);
  return { title: 'Weight against delivered share', note, unit: 'percent', isTall: true, checks: CHECKS, lines };
}

/** None where it would repeat the pods' chart, or be one line at 100%. */
export function backendWeightCharts({ rule, bucketSeconds }: Split): Chart[] {
  const names = [...new Set(rule.members.map(({ backend }) => backend))];
  if (names.length < 2 || names.length === rule.members.length) return [];
  const size = blockSize(rule, names.length);
  const lines = names.map((name, index) => {
    const members = rule.members.filter(({ backend }) => backend === name);
    const weights = members.map(({ weight }) => weight.last ?? weight.mean);
    const shares = members.map(({ share }) => share);
    return {
      label: name,
      color: backendColor(index),
      values: rounded(across(weights, sum)),
      delivered: rounded(pooled(across(shares, sum), rule.requests.admitted, size)),
    };
  });
  return [{ title: 'By backend', note: noteOf(size * bucketSeconds), unit: 'percent', checks: CHECKS, lines }];
}
