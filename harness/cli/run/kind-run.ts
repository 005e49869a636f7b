import type { KubeObject } from '../../../platform/cluster.ts';
import { EnvironmentError } from '../../../platform/problems.ts';
import { steadyNowMs } from '../../../platform/real-clock.ts';
import { keptClusterAdvice } from '../../../reports/run/kept-cluster.ts';
import { type Output, ProgressDisplay } from '../../../reports/text/progress.ts';
import { type KindCluster, openKindCluster } from '../../environments/kind/cluster/kind-cluster.ts';
import { podsNeeded } from '../../environments/kind/refusals.ts';
import { kindEnvironment } from '../../environments/kind/run-on-kind.ts';
import { inOrder } from '../../parallel/in-order.ts';
import { type Run, runScenario } from '../../run/run-scenario.ts';
import { type ExitCode, Interruption, type Streams } from '../output/command.ts';
import { DEFAULT_PARALLEL } from './flags.ts';
import type { PlannedRun } from './plan.ts';

const REDRAW_MS = 1000;

interface KindRunOptions {
  readonly keep?: boolean;
  readonly parallel?: number;
  readonly analyzerManifests?: readonly KubeObject[];
}

const isForKind = ({ scenario }: PlannedRun) => scenario.environments.includes('kind');
const podsOf = (job: PlannedRun) => (isForKind(job) ? podsNeeded(job.scenario) : 0);

/** Opens the cluster, gives `report` the runs in order, and cleans up however that ends. */
export async function runJobsOnKind(
  jobs: readonly PlannedRun[],
  stop: AbortController,
  { keep = false, parallel = DEFAULT_PARALLEL, analyzerManifests }: KindRunOptions,
  { stdout, stderr }: Streams,
  report: (runs: AsyncIterable<[PlannedRun, Run]>, streams: Streams) => Promise<ExitCode>,
): Promise<ExitCode> {
  const { signal } = stop;
  const display = new ProgressDisplay(stderr, steadyNowMs);
  const above = (output: Output): Output => ({
    color: output.color,
    write: (text) => display.above(() => output.write(text)),
  });
  const clusterLine = display.line('kind');
  const namespaces: string[] = [];
  const runOn =
    (cluster: KindCluster) =>
    async ({ scenario, trial, title }: PlannedRun) => {
      signal.throwIfAborted();
      const { phase, end } = display.line(title);
      const kept = (names: readonly string[]) => namespaces.push(...names);
      const environment = kindEnvironment({ cluster, analyzerManifests, signal, phase, kept });
      return runScenario(scenario, trial.settings, environment).finally(end);
    };

  signal.addEventListener('abort', () => {
    if (signal.reason instanceof Interruption) above(stderr).write('Stopping. Cleaning up takes a few seconds.\n');
  });
  const redrawing = setInterval(() => display.redraw(), REDRAW_MS);
  try {
    const cluster = await openKindCluster({ keep, signal, phase: clusterLine.phase });
    clusterLine.end();
    try {
      checkRoom(jobs, cluster);
      const abandon = (cause: unknown) => stop.abort(cause);
      // Someone else's analyzer may watch the whole cluster, and would then act on its neighbours.
      const count = analyzerManifests ? 1 : parallel;
      const runs = inOrder(jobs, { count, size: cluster.podCapacity, sizeOf: podsOf, abandon }, runOn(cluster));
      return await report(runs, { stdout: above(stdout), stderr: above(stderr) });
    } finally {
      await cluster.close();
      if (keep) stderr.write(keptClusterAdvice(cluster, namespaces));
    }
  } finally {
    clearInterval(redrawing);
    clusterLine.end();
  }
}

function checkRoom(jobs: readonly PlannedRun[], { name, keep, podCapacity }: KindCluster): void {
  const room = `the cluster ${name} has room for ${podCapacity}`;
  const tooLarge = jobs.find((job) => podsOf(job) > podCapacity);
  if (tooLarge) {
    const advice = 'delete the namespaces that earlier runs kept';
    throw new EnvironmentError(`${tooLarge.scenario.file} needs ${podsOf(tooLarge)} pods, and ${room}: ${advice}`);
  }
  const allPods = jobs.reduce((sum, job) => sum + podsOf(job) * (1 + (job.trial.settings.baselines?.length ?? 0)), 0);
  if (keep && allPods > podCapacity) {
    throw new EnvironmentError(`--keep would leave ${allPods} pods, and ${room}: keep fewer scenarios`);
  }
}
