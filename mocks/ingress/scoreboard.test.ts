import fc from 'fast-check';
import seedrandom from 'seedrandom';
import { expect, test } from 'vitest';
import { WorkerLoad, WorkerRouter } from '../dynamo/worker-router.ts';
import { chainedId } from '../server/prefix.ts';
import { PrefixCache } from '../server/prefix-cache.ts';
import { EndpointPicker } from './endpoint-picker.ts';

const PODS = 12;
const pod = fc.nat(PODS - 1);

/** Prompts are paths in one small tree, so that they share beginnings of every length. */
const request = fc
  .tuple(fc.array(fc.nat(2), { maxLength: 4 }), fc.integer({ min: 1, max: 500 }))
  .map(([path, promptTokens]) => {
    let [id, endTokens] = [0, 0];
    const prefix = path.map((branch) => {
      id = chainedId(id, branch);
      endTokens += [10, 64, 150][branch];
      return { id, endTokens };
    });
    return { promptTokens, outputTokens: 20, prefix: prefix.length > 0 ? prefix : undefined };
  });

const steps = (order) =>
  fc.array(
    fc.oneof(
      { weight: 12, arbitrary: fc.record({ request }) },
      { weight: 6, arbitrary: fc.record({ pod, load: fc.nat(4) }) },
      { weight: 1, arbitrary: fc.record({ order }) },
    ),
    { maxLength: 150, size: 'max' },
  );

const everyPod = [...Array(PODS).keys()];

test('the kv router chooses as a scan of every worker does', () => {
  fc.assert(
    fc.property(steps(fc.shuffledSubarray(everyPod)), (steps) => {
      const router = new WorkerRouter('kv');
      let [workers, next] = [new Map(), 0];
      for (const { request, pod, load, order } of [{ order: everyPod }, ...steps]) {
        if (order) {
          workers = new Map(order.map((pod) => [pod, workers.get(pod) ?? new WorkerLoad(700, router.board)]));
          router.configure([...workers.values()]);
        } else if (request) {
          const all = [...workers.values()];
          const inTurn = all.map((_, offset) => all[(next + offset) % all.length]);
          const costs = inTurn.map(
            (worker) => worker.prefillBlocks + worker.newBlocksOf(request) + worker.activeBlocks,
          );
          const best = inTurn[costs.indexOf(Math.min(...costs))];
          expect(all.indexOf(router.pick(request))).toBe(all.indexOf(best));
          best?.remember(request);
          next = Math.max(0, all.indexOf(best)) + 1;
        } else if (workers.has(pod)) {
          router.recount(Object.assign(workers.get(pod), { activeBlocks: 4 * load, prefillBlocks: (load % 2) / 16 }));
        }
      }
    }),
  );
});

test('the picker chooses, and draws its lots, as a scan of every pod does', () => {
  const order = fc.oneof(fc.shuffledSubarray(everyPod, { minLength: 2 }), fc.array(pod, { minLength: 2 }));
  fc.assert(
    fc.property(steps(order), (steps) => {
      const loads = everyPod.map(() => ({ waiting: 0, cacheUse: 0 }));
      const picker = new EndpointPicker(({ id }) => loads[id]);
      const random = seedrandom.alea('endpoint-picker');
      let [sent, pools, nowMs] = [new Map(), [], 0];
      for (const { request, pod, load, order } of [{ order: everyPod }, ...steps]) {
        if (order) {
          const upstreams = order.map((id) => ({ member: { id } }));
          // One pool with a member that gets no traffic, or two pools.
          pools = order[0] % 2 ? [upstreams.toSpliced(1, 1)] : [upstreams.slice(0, 1), upstreams.slice(1)];
          sent = new Map(order.map((id) => [id, sent.get(id) ?? new PrefixCache(64)]));
          picker.configure(upstreams.map(({ member }) => member));
        } else if (request) {
          const pool = pools.at(request.promptTokens % 4 ? -1 : 0);
          const blocks = Math.floor(request.promptTokens / 64);
          const queues = pool.map(({ member }) => loads[member.id].waiting);
          const [shortest, longest] = [Math.min(...queues), Math.max(...queues)];
          let [best, highest, ties] = [0, -Infinity, 0];
          for (const [at, { member }] of pool.entries()) {
            const score =
              (3 * sent.get(member.id).find(request.prefix ?? [], blocks)) / (blocks || 1) +
              2 * (longest > shortest ? (longest - queues[at]) / (longest - shortest) : 1) +
              2 * (1 - loads[member.id].cacheUse);
            if (score > highest) [best, highest, ties] = [at, score, 1];
            else if (score === highest && random() * ++ties < 1) best = at;
          }
          expect(pool.indexOf(picker.pick(pool, request, nowMs))).toBe(best);
          sent.get(pool[best].member.id).remember(request.prefix ?? [], blocks, Infinity);
        } else {
          loads[pod] = { waiting: load % 3, cacheUse: load / 10 };
          nowMs += 50;
        }
      }
    }),
  );
});
