// One pod's share of a list of tasks. It writes a `Reply`, so that bad input is reported as it would be locally.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../platform/problems.ts';
import { inOrder } from '../parallel/in-order.ts';
import { ANSWERS_FILE, OUT_FOLDER } from '../parallel/jobs/protocol.ts';
import { replyOf, startWorkers } from '../parallel/workers.ts';
import { TASK_KINDS, type TaskName } from './worker.ts';

async function performTasks(name: TaskName, tasks: readonly never[], workerCount: number): Promise<unknown[]> {
  const workers = startWorkers<never, unknown>(await TASK_KINDS[name](), workerCount);
  const answers: unknown[] = [];
  try {
    for await (const [, answer] of inOrder(tasks, workers, workers.run)) answers.push(answer);
    return answers;
  } finally {
    await workers.close();
  }
}

const [name, tasksFile = '', workerCount] = process.argv.slice(2);
try {
  const tasks = JSON.parse(readFileSync(tasksFile, 'utf8'));
  const reply = await replyOf(performTasks(name as TaskName, tasks, Number(workerCount)));
  writeFileSync(join(OUT_FOLDER, ANSWERS_FILE), JSON.stringify(reply));
} catch (error) {
  process.stderr.write(`internal error: ${messageOf(error)}\n`);
  process.exitCode = 3;
}
