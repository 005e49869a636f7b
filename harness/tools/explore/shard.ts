import * as z from 'zod';
import { part } from '../../parallel/shards/record.ts';
import type { ShardSet } from '../../parallel/shards/shard-set.ts';
import type { Exploration } from './case-file.ts';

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
