import { EnvironmentError } from '../../platform/problems.ts';
import type { Recording } from '../run/recording.ts';

/** Lag that a reader of the latencies should know of, and lag that makes them false. */
const NOTABLE_MS = 25;
const INTOLERABLE_MS = 250;

export interface Lag {
  readonly process: string;
  readonly p99Ms: number;
}

/** Mocks keep time with timers. On a machine too busy to run those promptly, latencies would be the machine's own. */
export function checkKeptUp(lags: readonly Lag[], recording: Recording): void {
  const { process, p99Ms } = lags.reduce((worst, lag) => (lag.p99Ms > worst.p99Ms ? lag : worst));
  const finding = `${process} ran ${Math.round(p99Ms)}ms late at the 99th percentile`;
  if (p99Ms > INTOLERABLE_MS) {
    throw new EnvironmentError(
      `this machine could not keep up with the load: ${finding}, so the latencies would be false. ` +
        'Lower the load or --parallel, or use --env sim',
    );
  }
  if (p99Ms > NOTABLE_MS) {
    const message = `the machine was busy: ${finding}, and latencies may be that much too high`;
    recording.notices.add({ level: 'warning', source: 'load', code: 'machine-busy', message });
  }
}
