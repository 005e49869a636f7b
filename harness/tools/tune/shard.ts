import * as z from 'zod';
import { refusal } from '../../../platform/problems.ts';
import { digestOf } from '../../parallel/shards/fingerprint.ts';
import { part, type ShardIdentity } from '../../parallel/shards/record.ts';
import type { ShardSet } from '../../parallel/shards/shard-set.ts';
import type { SavedRun } from './run-log.ts';

const tuneContent = z.object({
  /** The command's arguments, as typed. */
  paths: z.array(z.string()).min(1),
  /** `merge` plans with the record's options, which no parser of flags checks again. */
  optionsSha256: z.string(),
  /** The one that it ran a part of. Null when it found them all complete. */
  stage: z.string().nullable(),
  /** Its part, and the earlier stages whole. */
  trials: part,
});

export const digestOfOptions = (options: ShardIdentity['options']) => digestOf(JSON.stringify(options));

const describe = (stage: string | null) => (stage === null ? 'no stage' : `the stage "${stage}"`);

export function trialsOf(shards: ShardSet): { paths: string[]; given: SavedRun[] } {
  const [first] = shards;
  const { paths, stage: wanted } = first.content(tuneContent);
  const given = shards.flatMap((shard) => {
    const { stage, trials, optionsSha256 } = shard.content(tuneContent);
    if (optionsSha256 !== digestOfOptions(shard.record.options)) {
      throw refusal(shard.folder, 'the options in its record have changed since it ran');
    }
    if (stage !== wanted) {
      const message = `ran ${describe(stage)}, and ${first.folder} ran ${describe(wanted)}`;
      throw refusal(shard.folder, message);
    }
    shard.verify(trials);
    return shard.read<SavedRun[]>(trials);
  });
  return { paths, given };
}
