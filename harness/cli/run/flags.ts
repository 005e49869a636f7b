import { POLICIES } from '../../../mocks/ingress/settings.ts';
import { UsageError } from '../../../platform/problems.ts';
import { flagOf } from '../../../platform/wording.ts';
import { ENVIRONMENTS, READING_KEYS } from '../../../reports/run/result.ts';
import { CONTEXT_OPTIONS } from '../flags/context.ts';
import {
  choice,
  FAIL_ON_OPTION,
  type FlagsOf,
  flag,
  JSON_OPTION,
  OVERRIDES,
  option,
  SHARD_OPTION,
  under,
  workersOption,
} from '../flags/options.ts';
import { collect, countUpTo, parseSeed, parseSeedCount } from '../flags/values.ts';

export const DEFAULT_PARALLEL = 2;
const MAX_PARALLEL = 999;
const NOT_WITH_SUMMARY = ['json', 'out', 'seeds', 'allReadings', 'compare', 'context'];
const NOT_ON_KIND = {
  workers: '; use --parallel',
  allowSource: ': no endpoint or password of yours enters the cluster',
  watch: ', where each run takes real time; watch on sim',
};

const KIND_OPTIONS = under('With --env kind:', {
  keep: flag('keep the cluster and namespaces, for inspection and reuse'),
  analyzerManifests: option<string>('<file>', 'deploy the analyzer in this file instead of ours'),
  parallel: option(
    '<count>',
    `how many scenarios to run at once (default: ${DEFAULT_PARALLEL})`,
    countUpTo(MAX_PARALLEL),
  ),
});

export const RUN_OPTIONS = {
  library: flag('run the bundled scenarios'),
  tag: option('<tag>', 'run only the scenarios with this tag (repeatable)', collect),
  name: option('<pattern>', 'run only the scenarios of this name, where * is any text (repeatable)', collect),
  watch: flag('rerun a scenario whenever one of its files changes').notWith('json', 'shard', 'context'),
  env: choice('<name>', 'where to run', ENVIRONMENTS).default('sim'),
  seed: option('<number>', "use this seed instead of each scenario's own", parseSeed),
  seeds: option('<count>', 'repeat each scenario on this many consecutive seeds', parseSeedCount),
  allReadings: flag('repeat each scenario under every interpretation of the weights annotation'),
  policy: choice('<name>', 'how pods are chosen', POLICIES).default('analyzer'),
  failOn: FAIL_ON_OPTION,
  compare: flag('also run every other policy on the same arrivals, and compare them'),
  ...OVERRIDES,
  // A flag and never a key of a file, so that only whoever runs a scenario can point its script at a real server.
  allowSource: option('<name>', "let custom scripts query this data source's real endpoint (repeatable)", collect),
  workers: workersOption('how many runs to do at once on sim', 'up to one for each core'),
  out: option('<folder>', 'write the reports, timelines and logs to this folder'),
  shard: SHARD_OPTION,
  verbose: flag('also show passing scenarios in full, and stack traces'),
  summary: flag('print only the totals of each folder, one example and any failures').notWith(...NOT_WITH_SUMMARY),
  json: JSON_OPTION,
  ...CONTEXT_OPTIONS,
  ...KIND_OPTIONS,
};
export type RunFlags = FlagsOf<typeof RUN_OPTIONS>;

export function checkRunFlags(flags: RunFlags): void {
  const { env, analyzerManifests, policy, allReadings, set = [] } = flags;
  for (const [name, reason] of Object.entries(NOT_ON_KIND)) {
    if (env === 'kind' && name in flags) throw new UsageError(`${flagOf(name)} cannot go with --env kind${reason}`);
  }
  const given = Object.keys(KIND_OPTIONS)
    .filter((name) => name in flags)
    .map(flagOf);
  if (env !== 'kind' && given.length > 0) {
    throw new UsageError(`${given.join(' and ')} ${given.length > 1 ? 'need' : 'needs'} --env kind`);
  }
  if (analyzerManifests === '') throw new UsageError('--analyzer-manifests needs the name of a file');
  if (analyzerManifests !== undefined && policy !== 'analyzer') {
    throw new UsageError(`--analyzer-manifests cannot go with --policy ${policy}, which runs no analyzer`);
  }
  const fixed = READING_KEYS.find((key) => set.some((assignment) => assignment.startsWith(`${key}=`)));
  if (allReadings && fixed) throw new UsageError(`--set ${fixed} cannot go with --all-readings, which varies it`);
}
