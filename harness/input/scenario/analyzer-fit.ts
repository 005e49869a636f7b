import type { AnnotationStyle } from '../../../analyzer/settings.ts';
import type { AnalyzerSpec, MetricsSource } from '../../../analyzer/spec.ts';
import { isReadBy } from '../../../mocks/exporters/servers/flavours.ts';
import { round, sum } from '../../../platform/numbers.ts';
import { isPicked } from '../../../platform/routes.ts';
import { listOf } from '../../../platform/wording.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import { workloadsOfRule } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';
import type { Findings } from '../document/findings.ts';
import type { Names } from './subjects.ts';

/** The backends of one rule that the analyzer weighs. */
interface Pool {
  readonly name: string;
  readonly members: readonly { readonly backend: BackendPlan; readonly weight: number }[];
}

const sees = (source: MetricsSource, { dcgm, server }: BackendPlan) =>
  source === 'DCGM' ? dcgm : isReadBy(source, server);

function poolsOf(spec: AnalyzerSpec, { routes, backends }: Names): Pool[] {
  return spec.applications.flatMap((application) =>
    (routes.get(application)?.versions ?? []).flatMap((rules) =>
      rules.map((refs, rule) => ({
        name: `${rules.length > 1 ? `rule ${rule} of ` : ''}route ${application.name}`,
        members: isPicked(refs) ? [] : workloadsOfRule(refs, (name) => backends.plansNamed(name)),
      })),
    ),
  );
}

function checkTotal({ name, members }: Pool, { scope, total = Infinity }: AnnotationStyle, field: Field): void {
  const counts = members.map(({ backend }) => backend.pods);
  const pods = scope === 'route' ? sum(counts) : Math.max(0, ...counts);
  if (total < pods) field.report(`${total} is too small to give each of ${pods} pods on ${name} a weight of 1`);
}

function noteOverriddenWeights({ name, members }: Pool, findings: Findings): void {
  const serving = members.filter(({ backend }) => backend.pods > 0);
  if (new Set(serving.map(({ backend, weight }) => round(weight / backend.pods, 9))).size < 2) return;
  const declared = serving.map(({ backend, weight }) => `${backend.id} ${round(weight, 2)}`).join(', ');
  const message =
    `the declared weights of ${name} (${declared}) are only its starting split, which the analyzer overrides; ` +
    'to keep them, set annotation.scope and ingress.scope to backend';
  findings.note('warning', 'declared-weights-overridden', message);
}

function noteUnseenBackends(
  { members }: Pool,
  sources: readonly MetricsSource[],
  all: readonly BackendPlan[],
  findings: Findings,
): void {
  // A frontend is seen through its workers' own metrics, and not at all through DCGM.
  const seenFor = ({ backend }: Pool['members'][number]) =>
    backend.graph && sources.join() !== 'DCGM'
      ? all.filter(({ serves }) => serves?.frontend === backend.name)
      : backend;
  for (const backend of members.flatMap(seenFor)) {
    const blind = sources.filter((source) => !sees(source, backend));
    if (blind.length === 0) continue;
    const causes = blind.map((source) => (source === 'DCGM' ? 'has dcgm: false' : `runs ${backend.server}`));
    const message = `the analyzer gets no ${listOf(blind)} metrics from backend ${backend.name}, which ${listOf(causes, 'and')}`;
    const hint = backend.server === 'sglang' && blind.includes('vLLM') ? '; only the source NIM reads SGLang' : '';
    findings.note('warning', 'metrics-unseen', message + hint);
  }
}

/** The ids of the workloads whose own pages an analyzer reads. A script is taken to read them all. */
export function workloadsReadBy(specs: readonly AnalyzerSpec[], names: Names): Set<string> {
  const members = specs
    .filter(({ script }) => script.type === 'custom' || script.builtin?.metricsSources.join() !== 'DCGM')
    .flatMap((spec) => poolsOf(spec, names).flatMap((pool) => pool.members.map(({ backend }) => backend)));
  const workers = members.flatMap(({ graph }) => Object.values(graph?.workers ?? {}).flat());
  return new Set([...members, ...workers.flatMap((name) => names.backends.plansNamed(name))].map(({ id }) => id));
}

/** Whether an analyzer and its way of writing weights suit the pods that it will weigh. */
export function checkFit(spec: AnalyzerSpec, style: AnnotationStyle, styleField: Field, names: Names): void {
  const { findings } = styleField.origin;
  const { type, builtin } = spec.script;
  const { plans } = names.backends;
  for (const pool of poolsOf(spec, names)) {
    checkTotal(pool, style, styleField.at('total'));
    if (style.scope === 'route') noteOverriddenWeights(pool, findings);
    if (type === 'builtin' && builtin) noteUnseenBackends(pool, builtin.metricsSources, plans, findings);
  }
}
