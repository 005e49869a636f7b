import { formatDuration } from '../../platform/duration.ts';
import { sum } from '../../platform/numbers.ts';
import type { Noted } from '../reproduce/draft.ts';
import type { Target } from './targets.ts';

/** A check whose bound comes from what a trial run saw. */
export interface OpenCheck {
  /** With a bound that stands only in the trial. */
  readonly trial: Noted;
  /** Undefined when the trial gives no ground for it. */
  settle(observed: number): Noted | undefined;
}

export const fixed = (trial: Noted): OpenCheck => ({ trial, settle: () => trial });

const roughly = (value: number) => Number(value.toPrecision(2));

export function latencyCheck(check: 'ttft' | 'itl', route: string, from: string, notes: string[]): OpenCheck {
  const value = { check, route, percentile: 95, from, max: '0s' };
  return {
    trial: { value },
    settle: (observedMs) => ({ value: { ...value, max: formatDuration(roughly(2 * observedMs)) }, notes }),
  };
}

/** Slows one pod, and checks that it ends with clearly less than an even part. */
export function slowPod({ subject, members }: Target, at: string, from: string) {
  const { backend } = members.reduce((most, member) => (member.weight > most.weight ? member : most));
  const pod = `${backend.name}-0`;
  const declared = (100 * Math.max(...members.map(({ weight }) => weight))) / sum(members.map(({ weight }) => weight));
  const even = Math.min(declared / backend.pods, 100 / sum(members.map((member) => member.backend.pods)));
  const value = { check: 'weight', ...subject, pod, from, max: 100 };
  const notes = [`The analyzer moves traffic off the slow pod. With --policy round-robin, this check fails.`];
  const check: OpenCheck = {
    trial: { value },
    settle: (observed) =>
      observed < 0.8 * even ? { value: { ...value, max: roughly((observed + even) / 2) }, notes } : undefined,
  };
  const event = { value: { at, do: 'slow-down', pod, factor: 4 }, notes: ['A fault: this pod takes 4 times as long.'] };
  return { event, check };
}
