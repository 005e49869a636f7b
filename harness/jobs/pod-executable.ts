import { messageOf } from '../../platform/problems.ts';
import { runShard } from './run-shard.ts';

// A container's first process has no default handler, and would work on in a pod that is being deleted.
process.on('SIGTERM', () => process.exit(143));

try {
  process.stdout.write(await runShard(Number(process.env.JOB_COMPLETION_INDEX)));
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 1;
}
