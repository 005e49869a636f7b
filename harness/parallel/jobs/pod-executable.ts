import { messageOf } from '../../../platform/problems.ts';
import { runShard } from './run-shard.ts';

try {
  process.stdout.write(await runShard(Number(process.env.JOB_COMPLETION_INDEX)));
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 1;
}
