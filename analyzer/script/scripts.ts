import { isDeepStrictEqual } from 'node:util';
import { type Cluster, type KubeObject, namespaceOf, qualifiedName } from '../../platform/cluster.ts';
import { getOrAdd } from '../../platform/grouping.ts';
import { textAt } from '../../platform/json.ts';
import { type RouteRef, routeId } from '../../platform/routes.ts';
import type { RouteInput } from '../decide/decide.ts';
import type { MemberWeight } from '../decide/weigh.ts';
import type { Decision, Ports, ScriptCall } from '../ports/ports.ts';
import type { ScriptRunner } from '../ports/script-runner.ts';
import { type AnalyzerSpec, dataSourcesOf, secretsOfSpec } from '../spec.ts';
import { type Program, RouteScript } from './route-script.ts';

export const SCRIPT_FAILED = 'ScriptFailed';

export interface ScriptOutcome {
  /** After a failure, those that the route already has. */
  readonly weights: readonly MemberWeight[];
  readonly calls: readonly ScriptCall[];
  /** Why the route gets no new weights. */
  readonly failure: string | undefined;
}

/** The custom script of one resource, on each of its routes. */
export class Scripts {
  private readonly running = new Map<string, RouteScript>();

  constructor(
    private readonly resource: KubeObject,
    private readonly runner: ScriptRunner,
    private readonly ports: Ports,
  ) {}

  /** One outcome for each route, in order. The ConfigMap is read anew, so an edit counts from the next cycle. */
  async run(spec: AnalyzerSpec, routes: readonly (RouteInput & { ref: RouteRef })[]): Promise<ScriptOutcome[]> {
    const program = programOf(spec, namespaceOf(this.resource), this.ports.cluster);
    const ids = new Set(routes.map(({ id }) => id));
    await this.cleanUp((id, script) => ids.has(id) && isDeepStrictEqual(script.program, program));
    if (typeof program === 'string') {
      this.warn(program);
      return routes.map((route) => ({ weights: keptWeights(route), calls: [], failure: program }));
    }
    const outcomes: ScriptOutcome[] = [];
    for (const route of routes) {
      const script = getOrAdd(this.running, route.id, () => new RouteScript(program, this.runner, this.ports));
      const { calls, weights } = await script.run(route.rules);
      outcomes.push({ weights: weights ?? keptWeights(route), calls, failure: this.report(script, route.ref, calls) });
    }
    return outcomes;
  }

  remember(decision: Decision): void {
    const script = this.running.get(routeId(decision.route));
    if (script) script.lastDecision = decision;
  }

  /** Calls `cleanup` on every route but those to be kept, and forgets the state. */
  async cleanUp(keeps: (id: string, script: RouteScript) => boolean = () => false): Promise<void> {
    for (const [id, script] of this.running) {
      if (keeps(id, script)) continue;
      const last = script.lastDecision;
      this.running.delete(id);
      const scriptCalls = await script.cleanUp();
      if (!last || scriptCalls.length === 0) continue;
      this.report(script, last.route, scriptCalls);
      this.ports.log({ ...last, atMs: this.ports.clock.nowMs(), scriptCalls });
    }
  }

  private report({ program }: RouteScript, route: RouteRef, calls: readonly ScriptCall[]): string | undefined {
    const failed = calls.find(({ failure }) => failure !== undefined);
    const message = failed && `${program.fileName} (${failed.action}, route ${route.name}) ${failed.failure}`;
    if (message) this.warn(message);
    return message;
  }

  private warn(message: string): void {
    const { clock, log } = this.ports;
    log({ type: 'warning', atMs: clock.nowMs(), analyzer: qualifiedName(this.resource), code: SCRIPT_FAILED, message });
  }
}

/** The program, or in words why there is none. */
function programOf(spec: AnalyzerSpec, namespace: string, cluster: Cluster): Program | string {
  const { configMapRef, parameters } = spec.script.custom as NonNullable<AnalyzerSpec['script']['custom']>;
  const { name, key } = configMapRef;
  const configMap = cluster.get('ConfigMap', namespace, name);
  if (!configMap) return `the script's ConfigMap ${namespace}/${name} was not found`;
  const source = textAt(configMap, 'data', key);
  if (source === undefined) return `the script's ConfigMap ${namespace}/${name} has no key ${key}`;
  return {
    source,
    fileName: key,
    parameters: Object.fromEntries(parameters.map(({ key, value }) => [key, value])),
    dataSources: dataSourcesOf(spec),
    secrets: secretsOfSpec(spec),
  };
}

function keptWeights({ rules, found }: RouteInput): MemberWeight[] {
  const pods = new Map(
    rules.flat().flatMap(({ members }) => members.map(({ address, pod }) => [address, pod] as const)),
  );
  const reason = 'kept its weight, because the script failed';
  return found.entries.map(({ key, address, weight }) => ({ key, address, pod: pods.get(address), weight, reason }));
}
