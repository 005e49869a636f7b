import type { Decision, Ports, Warning } from '../../../analyzer/ports/ports.ts';
import type { ScriptRunner } from '../../../analyzer/ports/script-runner.ts';
import { findPython, startPython } from '../../../analyzer/script/python.ts';
import { servePrometheus } from '../../../mocks/prometheus/http-api.ts';
import type { Clock } from '../../../platform/clock.ts';
import type { ScriptQueries } from '../../model/script-queries.ts';
import type { Monitoring } from './monitoring.ts';

// A time-out costs real time, and a run can have thousands of cycles.
const MAX_TIMEOUTS_IN_A_ROW = 3;
const MAX_TIMEOUTS = 10;
/** As in `<object object at 0x7f2c>`. */
const MEMORY_ADDRESS = /(?<= at 0x)[0-9a-f]+(?=>)/g;

export interface SimScripts {
  readonly ports: Required<Pick<Ports, 'runScript' | 'sourceForScript'>>;
  /** The entry without the server's port and Python's memory addresses, which differ from run to run. */
  repeatable(entry: Decision | Warning): Decision | Warning;
  close(): Promise<void>;
}

/** What custom scripts need in virtual time: Python on the scenario's clock, and Prometheus over HTTP. */
export async function startScripts(
  monitoring: Pick<Monitoring, 'prometheus' | 'isUp'>,
  clock: Pick<Clock, 'nowMs'>,
  allowSources: readonly string[],
  queries: ScriptQueries,
): Promise<SimScripts> {
  await findPython();
  const logins = new Set<string>();
  const server = await servePrometheus({
    prometheus: monitoring.prometheus,
    nowMs: () => clock.nowMs(),
    isUp: () => monitoring.isUp,
    asked: (query, outcome) => queries.add(query, clock.nowMs(), outcome),
    // A source with no credentials stands for a server that asks for none.
    accepts: (username, password) => logins.has(':') || logins.has(`${username}:${password}`),
  });
  const port = new RegExp(`(?<=127\\.0\\.0\\.1(?:\\D{1,10}|%3A))${new URL(server.url).port}\\b`, 'g');
  const clean = (text: string) => text.replace(port, 'PORT').replace(MEMORY_ADDRESS, '…');
  const python = startPython();
  const run = givingUp(async (job) => {
    const ending = await python.run({ ...job, nowMs: clock.nowMs() });
    return { ...ending, stderr: clean(ending.stderr) };
  });
  return {
    ports: {
      runScript: run,
      sourceForScript(source) {
        queries.isPartial ||= allowSources.includes(source.name);
        if (allowSources.includes(source.name)) return source;
        logins.add(`${source.username}:${source.password}`);
        return { ...source, endpoint: server.url };
      },
    },
    repeatable(entry) {
      if (entry.type === 'warning') return { ...entry, message: clean(entry.message) };
      const scriptCalls = entry.scriptCalls?.map((call) => ({
        ...call,
        message: call.message && clean(call.message),
        failure: call.failure && clean(call.failure),
      }));
      return scriptCalls ? { ...entry, scriptCalls } : entry;
    },
    close: () => python.close().finally(server.close),
  };
}

/** Stops calling a script that keeps timing out. An edited script is another one. */
function givingUp(run: ScriptRunner): ScriptRunner {
  const timeouts = new Map<string, { inARow: number; total: number }>();
  return async (job) => {
    const { inARow, total } = timeouts.get(job.source) ?? { inARow: 0, total: 0 };
    if (inARow >= MAX_TIMEOUTS_IN_A_ROW || total >= MAX_TIMEOUTS) {
      throw new Error(`it has timed out ${total} times, so this run no longer calls it`);
    }
    const ending = await run(job);
    const isLate = ending.stopped === 'timeout';
    timeouts.set(job.source, isLate ? { inARow: inARow + 1, total: total + 1 } : { inARow: 0, total });
    return ending;
  };
}
