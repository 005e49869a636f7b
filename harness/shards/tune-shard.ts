import * as z from 'zod';
import { InputError } from '../../platform/problems.ts';
import type { SavedRun } from '../tune/sweep/run-log.ts';
import { part } from './record.ts';
import type { ShardSet } from './shard-set.ts';

const tuneContent = z.object({
  /** The command's arguments, as typed. */
  paths: z.array(z.string()).min(1),
  /** The one that it ran a part of. Null when it found them all complete. */
  stage: z.string().nullable(),
  /** Its part, and the earlier stages whole. */
  trials: part,
});

const describe = (stage: string | null) => (stage === null ? 'no stage' : `the stage "${stage}"`);

export function trialsOf(shards: ShardSet): { paths: string[]; given: SavedRun[] } {
  const [first] = shards;
  const { paths, stage: wanted } = first.content(tuneContent);
  const given = shards.flatMap((shard) => {
    const { stage, trials } = shard.content(tuneContent);
    if (stage !== wanted) {
      const message = `ran ${describe(stage)}, and ${first.folder} ran ${describe(wanted)}`;
      throw new InputError([{ file: shard.folder, message }]);
    }
    shard.verify(trials);
    return shard.read<SavedRun[]>(trials);
  });
  return { paths, given };
}
