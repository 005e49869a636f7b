// Apart from the clocks, since a mock's pod must start without loading a package.
import pRetry from 'p-retry';

const NOT_YET = new Error('not yet');

interface Polling {
  readonly timeoutMs?: number;
  readonly everyMs?: number;
  readonly signal?: AbortSignal | undefined;
}

/** Asks, at least once, until the answer is neither false nor undefined. Undefined when the time ran out first. */
export async function poll<Value>(
  ask: () => Value | false | undefined | Promise<Value | false | undefined>,
  { timeoutMs = Infinity, everyMs = 100, signal }: Polling,
): Promise<Value | undefined> {
  const attempt = async () => {
    const answer = await ask();
    if (answer === false || answer === undefined) throw NOT_YET;
    return answer;
  };
  const pace = { retries: Infinity, factor: 1, minTimeout: everyMs, maxRetryTime: timeoutMs, signal };
  return pRetry(attempt, { ...pace, shouldRetry: ({ error }) => error === NOT_YET }).catch((error: unknown) => {
    if (error !== NOT_YET) throw error;
    return undefined;
  });
}
