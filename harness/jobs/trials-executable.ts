import { messageOf } from '../../platform/problems.ts';
import { OUT_FOLDER } from './protocol.ts';
import { measureTasks } from './trials.ts';

const [tasksFile = '', workerCount] = process.argv.slice(2);
await measureTasks(tasksFile, Number(workerCount), OUT_FOLDER).catch((error) => {
  process.stderr.write(`internal error: ${messageOf(error)}\n`);
  process.exitCode = 3;
});
