import { EnvironmentError, InputError, type Problem } from '../../platform/problems.ts';

/** An error loses its class on the way between threads, and with it its exit code and its wording. */
export type Reply<Answer> =
  { readonly answer: Answer } | { readonly environmentFailure: string } | { readonly problems: readonly Problem[] };

/** Makes the default export of a worker's entry. */
export function replying<Task, Answer>(work: (task: Task) => Promise<Answer>) {
  return async (task: Task): Promise<Reply<Answer>> => {
    try {
      return { answer: await work(task) };
    } catch (error) {
      if (error instanceof EnvironmentError) return { environmentFailure: error.message };
      if (error instanceof InputError) return { problems: error.problems };
      throw error;
    }
  };
}

export function answerIn<Answer>(reply: Reply<Answer>): Answer {
  if ('answer' in reply) return reply.answer;
  throw 'problems' in reply ? new InputError(reply.problems) : new EnvironmentError(reply.environmentFailure);
}
