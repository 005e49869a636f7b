import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inOrder } from '../in-order.ts';
import { replying, startWorkers, type TaskKind } from '../workers.ts';

export const ANSWERS_FILE = 'answers.json';

/** One pod's share of a list of tasks. It writes a `Reply`, so that bad input is reported as it would be locally. */
export async function performTasks<Task, Answer>(
  kind: TaskKind<Task, Answer>,
  tasksFile: string,
  workerCount: number,
  outFolder: string,
): Promise<void> {
  const workers = startWorkers(kind, workerCount);
  const performAll = replying(async (tasks: readonly Task[]) => {
    const answers: Answer[] = [];
    for await (const [, answer] of inOrder(tasks, workers, workers.run)) answers.push(answer);
    return answers;
  });
  const reply = await performAll(JSON.parse(readFileSync(tasksFile, 'utf8'))).finally(workers.close);
  writeFileSync(join(outFolder, ANSWERS_FILE), JSON.stringify(reply));
}
