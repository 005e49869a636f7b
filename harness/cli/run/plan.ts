import { annotationStyle } from '../../../analyzer/settings.ts';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { metricsSourceFor } from '../../../mocks/exporters/servers/flavours.ts';
import { POLICIES, type Policy } from '../../../mocks/ingress/settings.ts';
import { NUMBER_TYPES, SCOPES } from '../../../platform/annotations/weights.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { InputError, UsageError } from '../../../platform/problems.ts';
import type { Reading } from '../../../reports/run/result.ts';
import { scriptSources, withSourcesAllowed } from '../../input/scenario/data-sources.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';
import { everyObject, hasAnalyzer, hasCustomScript, type Scenario } from '../../model/scenario.ts';
import { replayCommand } from '../../run/replay-command.ts';
import type { BaselineOrder } from '../../run/run-scenario.ts';
import type { Trial } from '../../run/trial.ts';
import { overridesOf } from '../flags/options.ts';
import type { RunFlags } from './flags.ts';

const INGRESS_READINGS: readonly Reading[] = SCOPES.map((scope) => ({ 'ingress.scope': scope }));

const EVERY_READING: readonly Reading[] = SCOPES.flatMap((scope) =>
  annotationStyle.shape.keys.unwrap().options.flatMap((keys) =>
    NUMBER_TYPES.flatMap((numbers) =>
      INGRESS_READINGS.map((ingress) => ({
        'annotation.scope': scope,
        'annotation.keys': keys,
        'annotation.numbers': numbers,
        ...ingress,
      })),
    ),
  ),
);

/** One run of a scenario. */
export interface PlannedRun {
  readonly scenario: Scenario;
  /** It gives `scenario` when it is loaded. */
  readonly trial: Trial;
  /** Its scenario's name, and what sets it apart from the repeats. */
  readonly title: string;
  /** How the names of its files under `--out` begin. */
  readonly stem: string | undefined;
  /** Whether no repeat of the scenario follows. */
  readonly isLast: boolean;
}

interface Variant {
  readonly scenario: Scenario;
  readonly reading?: Reading;
  readonly set: RunFlags['set'];
}

/** All the runs of one scenario: each variant on each seed. */
export interface RunPlan {
  readonly scenario: Scenario;
  readonly firstSeed: number;
  readonly seedCount: number;
  readonly variants: readonly Variant[];
  readonly stem?: string;
}

export function planFor(scenario: Scenario, flags: RunFlags): RunPlan {
  const firstSeed = flags.seed ?? scenario.seed;
  const asWritten = { scenario, firstSeed, seedCount: 1, variants: [{ scenario, set: flags.set }] };
  if (!scenario.environments.includes(flags.env)) return asWritten;

  const seedCount = flags.seeds ?? 1;
  if (firstSeed > Number.MAX_SAFE_INTEGER - (seedCount - 1)) {
    throw new UsageError(`--seeds ${seedCount} from ${firstSeed} goes past the last seed, ${Number.MAX_SAFE_INTEGER}`);
  }
  if (!flags.allReadings) return { ...asWritten, seedCount };
  const doWeWrite = flags.policy === 'analyzer' && flags.analyzerManifests === undefined && hasAnalyzer(scenario);
  const readings = doWeWrite ? EVERY_READING : INGRESS_READINGS;
  return { ...asWritten, seedCount, variants: readings.map((reading) => variantOf(scenario, reading, flags)) };
}

/** Loaded afresh, as its replay command would load it. */
function variantOf({ file }: Scenario, reading: Reading, flags: RunFlags): Variant {
  const assignments = Object.entries(reading).map(([key, value]) => `${key}=${value}`);
  const set = [...(flags.set ?? []), ...assignments];
  try {
    return { scenario: loadScenario(file, overridesOf({ ...flags, set })), reading, set };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const message = `--all-readings cannot run it with ${assignments.join(', ')}`;
    throw new InputError([{ file, message }, ...error.problems]);
  }
}

/** What `--compare` runs beside it: the other policies, a pinned scenario's analyzer, and a script's built-in rival. */
function baselinesOf(scenario: Scenario, flags: RunFlags & { readonly seed: number }): BaselineOrder[] {
  const orderOf = (policy: Policy, ...more: string[]) => {
    const set = [...(flags.set ?? []), ...more];
    const replay = replayCommand(scenario.file, {
      ...flags,
      allowSource: [],
      analyzerManifests: undefined,
      policy,
      set,
    });
    return { policy, replay };
  };
  const others = POLICIES.filter((policy) => policy !== 'analyzer' && policy !== flags.policy);
  const baselines: BaselineOrder[] = others.map((policy) => orderOf(policy));
  if (flags.policy !== 'analyzer' || flags.analyzerManifests) return baselines;
  if (scenario.unpinned) baselines.push(orderOf('analyzer', 'pinned=false'));

  // `--set` could not replay an analyzer that an event applies as built in.
  const isApplied = (object: KubeObject) => object.kind === ANALYZER_KIND && !scenario.objects.includes(object);
  if (!hasCustomScript(scenario) || everyObject(scenario).some(isApplied)) return baselines;
  const source = metricsSourceFor(scenario.backends.map(({ server }) => server));
  const builtin = { name: 'LLMLoadMonitor', metricsSources: [source] };
  const set = ['analyzer.script.type=builtin', `analyzer.script.builtin=${JSON.stringify(builtin)}`];
  return [...baselines, { ...orderOf('analyzer', ...set), builtin }];
}

/** Only those that this scenario has, since its replay command would be refused with any other. */
function sourcesAllowedIn(scenario: Scenario, { allowSource = [] }: RunFlags): string[] {
  return [...new Set(allowSource)].filter((name) => scriptSources(scenario).some((source) => source.name === name));
}

/** Made as they are wanted, since there may be millions. */
export function* jobsOf(plans: readonly RunPlan[], flags: RunFlags): Generator<PlannedRun> {
  for (const { firstSeed, seedCount, variants, stem } of plans) {
    let runsLeft = seedCount * variants.length;
    for (let seed = firstSeed; runsLeft > 0; seed++) {
      for (const { scenario, reading, set } of variants) {
        const allowSources = sourcesAllowedIn(scenario, flags);
        const replay = replayCommand(scenario.file, { ...flags, allowSource: allowSources, seed, set });
        const marks = [
          ...(flags.seeds === undefined ? [] : [`seed-${seed}`]),
          ...(reading ? [Object.values(reading).join('-')] : []),
        ];
        yield {
          scenario: withSourcesAllowed(scenario, allowSources),
          trial: {
            source: { file: scenario.file, ...overridesOf({ ...flags, set }) },
            settings: {
              policy: flags.policy,
              failOn: flags.failOn,
              seed,
              reading,
              replay,
              baselines: flags.compare ? baselinesOf(scenario, { ...flags, seed, set }) : [],
              keepsDecisions: stem !== undefined,
              keepsSeries: stem !== undefined,
            },
            allowSources,
          },
          title: [scenario.name, ...marks].join(' '),
          stem: stem && [stem, ...marks].join('.'),
          isLast: --runsLeft === 0,
        };
      }
    }
  }
}
