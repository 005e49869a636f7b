import { sharedPath } from '../../testing/shared.ts';
import type { BenchPool, PodGroup } from './pool.ts';
import { type ControlTarget, EQUAL, HARMLESS, OVERLOAD, SLOWDOWN, UNEQUAL } from './targets.ts';

const equal = (pods: number, load: number, more: Partial<BenchPool> = {}): BenchPool => ({
  groups: [{ pods }],
  load,
  ...more,
});
const mixed = (odd: PodGroup, others: number | PodGroup, load: number, more: Partial<BenchPool> = {}): BenchPool => ({
  groups: [odd, typeof others === 'number' ? { pods: others } : others],
  load,
  ...more,
});

const nim = { server: 'nim' } as const;
const azure = { trace: sharedPath('data/traces/azure2023_conv.csv') };
const mooncake = { trace: sharedPath('data/traces/mooncake_conversation.jsonl') };
const slow = (slowdown: number, pods = 1): PodGroup => ({ pods, slowdown });

const SOME_OF_EACH = [
  equal(4, 0.1),
  equal(3, 0.9),
  equal(8, 0.85, nim),
  equal(4, 0.9, { workload: 'long prompts' }),
  equal(5, 0.6, { workload: 'heavy tails' }),
  mixed(slow(3), 3, 0.3),
  mixed(slow(3), 3, 0.8),
  mixed({ pods: 2, hardware: 'a100' }, 2, 0.5),
  mixed({ pods: 2, busy: 0.5 }, 2, 0.7),
];

export const FAMILY: readonly { title: string; target: ControlTarget; pools: readonly BenchPool[] }[] = [
  {
    title: 'Equal pods',
    target: EQUAL,
    pools: [
      ...[2, 3, 6, 8].flatMap((pods) => [0.1, 0.5, 0.9].map((load) => equal(pods, load))),
      equal(19, 0.9, nim),
      equal(64, 0.8, { workload: 'long prompts' }),
      equal(3, 0.9, { workload: 'short', ...nim }),
      ...[0.1, 0.9].flatMap((load) => [
        equal(4, load, { workload: 'long prompts' }),
        equal(5, load, { workload: 'long answers', ...nim }),
        equal(6, load, { workload: 'heavy tails' }),
      ]),
      equal(3, 0.9, { maxRunning: 16 }),
      equal(8, 0.8, { maxRunning: 32, workload: 'heavy tails' }),
      equal(4, 0, { clients: 64 }),
      equal(4, 0.9, { scrapeInterval: '30s' }),
      equal(4, 0, { groups: [{ pods: 4, hardware: '70B a100' }], ...azure, ...nim }),
      equal(4, 0, mooncake),
    ],
  },
  {
    title: 'Unequal pods',
    target: UNEQUAL,
    pools: [
      ...[2, 5].flatMap((factor) => [0.2, 0.6, 0.9].map((load) => mixed(slow(factor), 3, load))),
      mixed(slow(3), 1, 0.9, nim),
      mixed(slow(4), 5, 0.9),
      mixed(slow(3, 3), 1, 0.9),
      mixed(slow(3, 2), 6, 0.9, nim),
      mixed(slow(2, 16), 48, 0.85, { workload: 'long prompts' }),
      mixed(slow(3), 2, 0.9, { workload: 'short' }),
      mixed(slow(3), 3, 0.9, { workload: 'long prompts' }),
      mixed(slow(2), 3, 0.9, { workload: 'long answers' }),
      mixed(slow(3), 4, 0.8, { workload: 'heavy tails', ...nim }),
      mixed(slow(3), 3, 0, { clients: 64 }),
      mixed(slow(3), 3, 0.9, { scrapeInterval: '30s' }),
      ...[0.3, 0.9].flatMap((load) => [
        mixed({ pods: 2, hardware: 'a100' }, 2, load),
        mixed({ pods: 4, hardware: 'l40s' }, { pods: 4, hardware: 'h200' }, load, nim),
      ]),
      mixed(slow(3, 3), 3, 0.3, { maxRunning: 32 }),
      mixed(slow(2), 1, 0.85, { maxRunning: 16 }),
      mixed({ pods: 2, busy: 0.6 }, 2, 0.85, { maxRunning: 32 }),
      mixed({ pods: 2, busy: 0.3 }, 2, 0.4),
      mixed({ pods: 2, busy: 0.5 }, 2, 0.9),
      mixed({ pods: 4, busy: 0.7 }, 4, 0.8, nim),
      mixed({ pods: 1, busy: 0.6 }, 3, 0.8, { workload: 'long prompts' }),
      mixed({ pods: 2, hardware: '70B a100' }, { pods: 2, hardware: '70B h200' }, 0, { ...azure, ...nim }),
      mixed({ pods: 2, hardware: 'a100' }, 3, 0, mooncake),
    ],
  },
  {
    title: 'A pod slows down',
    target: SLOWDOWN,
    pools: [
      ...[2, 3, 5].flatMap((factor) => [0.3, 0.8].map((load) => mixed(slow(factor), 3, load))),
      mixed(slow(3), 1, 0.7, nim),
      mixed(slow(4), 7, 0.9, nim),
      mixed(slow(3), 15, 0.6),
      mixed(slow(3), 2, 0.05),
      mixed(slow(3), 1, 0.25, { maxRunning: 32 }),
      mixed(slow(2), 3, 0.7, { maxRunning: 16 }),
      mixed(slow(3), 3, 0.7, { workload: 'short' }),
      mixed(slow(3), 3, 0.7, { workload: 'long prompts' }),
      mixed(slow(3), 3, 0.7, { workload: 'long answers' }),
      mixed(slow(3), 3, 0, { clients: 64 }),
    ],
  },
  {
    title: 'Overload of 1.5×',
    target: OVERLOAD,
    pools: [
      equal(2, 1.5),
      equal(8, 1.5, nim),
      equal(4, 1.5, { workload: 'long prompts' }),
      equal(4, 1.5, { workload: 'long answers' }),
      equal(4, 1.5, { workload: 'heavy tails', ...nim }),
      mixed({ pods: 2, hardware: 'a100' }, 2, 1.5),
    ],
  },
  { title: 'A 1m schedule', target: HARMLESS, pools: SOME_OF_EACH.map((pool) => ({ ...pool, schedule: '1m' })) },
  { title: 'DCGM alone', target: HARMLESS, pools: SOME_OF_EACH.map((pool) => ({ ...pool, sources: ['DCGM'] })) },
];
