import { EnvironmentError } from '../../platform/problems.ts';
import type { Case } from './case.ts';
import { type Trial, tryCase } from './trial.ts';

/** An error loses its class on the way between threads, and with it its exit code and its wording. */
export type Reply = { readonly trial: Trial } | { readonly environmentFailure: string };

export default async function answer(chosen: Case): Promise<Reply> {
  try {
    return { trial: await tryCase(chosen) };
  } catch (error) {
    if (error instanceof EnvironmentError) return { environmentFailure: error.message };
    throw error;
  }
}
