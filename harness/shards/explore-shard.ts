import * as z from 'zod';
import type { Exploration } from '../explore/exploration.ts';
import { part } from './record.ts';
import type { ShardSet } from './shard-set.ts';

const exploreContent = z.object({ exploration: part });

const firstFailureOf = ({ found }: Exploration) => found?.discovery.run ?? Number.POSITIVE_INFINITY;

/** One search would have stopped at the lowest run that failed in any shard. */
export function explorationOf(shards: ShardSet): Exploration {
  return shards
    .map((shard) => {
      const { exploration } = shard.content(exploreContent);
      shard.verify(exploration);
      return shard.read<Exploration>(exploration);
    })
    .reduce((first, next) => (firstFailureOf(next) < firstFailureOf(first) ? next : first));
}
