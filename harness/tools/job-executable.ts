import { messageOf } from '../../platform/problems.ts';
import { OUT_FOLDER } from '../parallel/jobs/protocol.ts';
import { performTasks } from '../parallel/jobs/tasks.ts';
import { taskKindNamed } from './task-kinds.ts';

const [name = '', tasksFile = '', workerCount] = process.argv.slice(2);
try {
  await performTasks(await taskKindNamed(name), tasksFile, Number(workerCount), OUT_FOLDER);
} catch (error) {
  process.stderr.write(`internal error: ${messageOf(error)}\n`);
  process.exitCode = 3;
}
