import { monitorEventLoopDelay } from 'node:perf_hooks';
import { steadyNowMs } from '../../platform/real-clock.ts';
import { type Endpoints, endpointServer, sendJson } from './endpoints.ts';
import { type ListenAddress, type Listening, listen } from './listening.ts';
import { CONTROL, type Vitals } from './protocol.ts';

/** Coarse, because every mock of a cluster wakes this often. */
const LAG_RESOLUTION_MS = 100;

const lagMsOf = (intervalNanoseconds: number) => Math.max(0, intervalNanoseconds / 1e6 - LAG_RESOLUTION_MS);

/** Serves `endpoints`, and the process's vitals beside them. */
export async function serveWithVitals(endpoints: Endpoints, address: ListenAddress): Promise<Listening> {
  const intervals = monitorEventLoopDelay({ resolution: LAG_RESOLUTION_MS });
  const server = endpointServer({
    ...endpoints,
    [`GET ${CONTROL.vitals}`]: (_, response) => {
      const lagMs = { p99: lagMsOf(intervals.percentile(99)), max: lagMsOf(intervals.max) };
      intervals.reset();
      sendJson(response, { nowMs: steadyNowMs(), lagMs } satisfies Vitals);
    },
  });
  server.once('listening', () => intervals.enable()).once('close', () => intervals.disable());
  return listen(server, address);
}
