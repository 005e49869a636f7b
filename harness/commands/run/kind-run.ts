import type { KubeObject } from '../../../platform/cluster.ts';
import { EnvironmentError } from '../../../platform/problems.ts';
import { steadyNowMs } from '../../../platform/real-clock.ts';
import { ProgressDisplay } from '../../../reports/progress.ts';
import { type KindCluster, openKindCluster } from '../../kind/cluster/kind-cluster.ts';
import { podsNeeded } from '../../kind/refusals.ts';
import { runCompared } from '../../run/compare.ts';
import type { Run } from '../../run/run-scenario.ts';
import type { ExitCode, Output, Streams } from '../command.ts';
import { DEFAULT_PARALLEL } from '../flags/kind.ts';
import { abortOnSignals, Interruption } from '../interruption.ts';
import type { Job } from './job.ts';
import { keptClusterAdvice } from './kept-cluster.ts';
import { sideBySide, type Task } from './side-by-side.ts';

const REDRAW_MS = 1000;

interface KindRunOptions {
  readonly keep?: boolean;
  readonly parallel?: number;
  readonly analyzerManifests?: readonly KubeObject[];
}

const isForKind = ({ scenario }: Job) => scenario.environments.includes('kind');
const podsOf = (job: Job) => (isForKind(job) ? podsNeeded(job.scenario) : 0);

/** Opens the cluster, gives `report` the runs in order, and cleans up however that ends. */
export async function runJobsOnKind(
  jobs: readonly Job[],
  { keep = false, parallel = DEFAULT_PARALLEL, analyzerManifests }: KindRunOptions,
  { stdout, stderr }: Streams,
  report: (runs: AsyncIterable<[Job, Run]>, streams: Streams) => Promise<ExitCode>,
): Promise<ExitCode> {
  const stop = new AbortController();
  const { signal } = stop;
  const display = new ProgressDisplay(stderr, steadyNowMs);
  const above = (output: Output): Output => ({
    color: output.color,
    write: (text) => display.above(() => output.write(text)),
  });
  const clusterLine = display.line('kind');
  const namespaces: string[] = [];
  const taskFor = (job: Job, cluster: KindCluster): Task<[Job, Run]> => ({
    size: podsOf(job),
    async run() {
      const line = display.line(job.title);
      const kind = isForKind(job) ? { cluster, analyzerManifests, signal, phase: line.phase } : undefined;
      const run = await runCompared(job.scenario, { ...job.options, kind }, job.baselines).finally(line.end);
      namespaces.push(...run.namespaces);
      return [job, run];
    },
  });

  signal.addEventListener('abort', () => {
    if (signal.reason instanceof Interruption) above(stderr).write('Stopping. Cleaning up takes a few seconds.\n');
  });
  const releaseSignals = abortOnSignals(stop);
  const redrawing = setInterval(() => display.redraw(), REDRAW_MS);
  try {
    const cluster = await openKindCluster({ keep, signal, phase: clusterLine.phase });
    clusterLine.end();
    try {
      checkRoom(jobs, cluster);
      const tasks = jobs.map((job) => taskFor(job, cluster));
      // Someone else's analyzer may watch the whole cluster, and would then act on its neighbours.
      const runs = sideBySide(tasks, { count: analyzerManifests ? 1 : parallel, room: cluster.podCapacity }, stop);
      return await report(runs, { stdout: above(stdout), stderr: above(stderr) });
    } finally {
      await cluster.close();
      if (keep) stderr.write(keptClusterAdvice(cluster, namespaces));
    }
  } finally {
    clearInterval(redrawing);
    clusterLine.end();
    releaseSignals();
  }
}

function checkRoom(jobs: readonly Job[], { name, keep, podCapacity }: KindCluster): void {
  const room = `the cluster ${name} has room for ${podCapacity}`;
  const tooLarge = jobs.find((job) => podsOf(job) > podCapacity);
  if (tooLarge) {
    const advice = 'delete the namespaces that earlier runs kept';
    throw new EnvironmentError(`${tooLarge.scenario.file} needs ${podsOf(tooLarge)} pods, and ${room}: ${advice}`);
  }
  const allPods = jobs.reduce((sum, job) => sum + podsOf(job) * (1 + job.baselines.length), 0);
  if (keep && allPods > podCapacity) {
    throw new EnvironmentError(`--keep would leave ${allPods} pods, and ${room}: keep fewer scenarios`);
  }
}
