import { formatDuration } from '../../../platform/duration.ts';
import { sum } from '../../../platform/numbers.ts';
import type { Noted } from '../reproduce/draft.ts';
import type { StarterTarget } from './targets.ts';

export interface StarterCheck {
  /** As the trial run has it. */
  readonly trial: Noted;
  /** Sets its bound from what the trial saw, or gives undefined when that is no ground for the check. */
  settle?(observed: number): Noted | undefined;
}

export const fixed = (trial: Noted): StarterCheck => ({ trial });

/** Enough for other seeds to pass. */
export const TTFT_ROOM = 3;

const roughly = (value: number) => Number(value.toPrecision(2));

export function ttftCheck(route: string, from: string, notes: string[]): StarterCheck {
  const value = { check: 'ttft', route, percentile: 95, from, max: '0s' };
  return {
    trial: { value },
    settle: (observedMs) => ({ value: { ...value, max: formatDuration(roughly(TTFT_ROOM * observedMs)) }, notes }),
  };
}

/** Slows one pod, and checks that it ends with clearly less than an even part. */
export function slowPod({ subject, members }: StarterTarget, at: string, from: string) {
  const { backend } = members.reduce((most, member) => (member.weight > most.weight ? member : most));
  const pod = `${backend.name}-0`;
  const declared = (100 * Math.max(...members.map(({ weight }) => weight))) / sum(members.map(({ weight }) => weight));
  const even = Math.min(declared / backend.pods, 100 / sum(members.map((member) => member.backend.pods)));
  const value = { check: 'weight', ...subject, pod, from, max: 100 };
  const notes = ['The analyzer moves traffic off the slow pod. With --policy round-robin, this check fails.'];
  const check: StarterCheck = {
    trial: { value },
    settle: (observed) =>
      observed < 0.8 * even ? { value: { ...value, max: roughly((observed + even) / 2) }, notes } : undefined,
  };
  const event = { value: { at, do: 'slow-down', pod, factor: 4 }, notes: ['A fault: this pod takes 4 times as long.'] };
  return { event, check };
}
