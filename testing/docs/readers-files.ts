import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { packagePath } from '../../platform/installation.ts';

const textOf = (path: string) => readFileSync(packagePath(path), 'utf8');
const copiesOf = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, textOf(path)]));

export const SMALL_SCENARIO = textOf('harness/cli/commands/fixtures/passing.yaml');
const SCENARIOS = { 'scenarios/a.yaml': SMALL_SCENARIO, 'scenarios/b.yaml': SMALL_SCENARIO };
const DUMP = textOf('examples/dumps/replaced-pod.yaml');
const DUMP_JSON = JSON.stringify(parse(DUMP));

const ELEVEN_HOUR_TRACE = [
  'Timestamp,Request tokens,Response tokens',
  ...Array.from({ length: 11 * 360 }, (_, row) => `${row * 10},200,20`),
].join('\n');

const SWEEP = [
  'concurrency,input_tokens,output_tokens,ttft_ms,tpot_ms',
  ...[200, 1000].flatMap((tokens) =>
    [1, 4, 12].map((clients) => [clients, tokens, 50, 15 + tokens * 0.02 * (1 + clients), 11 + clients * 0.2]),
  ),
].join('\n');

/** The files that each page takes its reader to have. What a page shows or makes is not here. */
export const READERS_FILES: Record<string, Record<string, string>> = {
  'README.md': copiesOf(
    'examples/manifests/chat.yaml',
    'examples/dumps/replaced-pod.yaml',
    'examples/tuning/daily-curve.yaml',
  ),
  'docs/calibration.md': { 'sweep.csv': SWEEP },

  'docs/ci.md': SCENARIOS,
  'docs/commands.md': { 'chat.yaml': SMALL_SCENARIO },
  'docs/explore.md': {
    'my-script.yaml': textOf('harness/tools/explore/fixtures/failing-remainder.yaml'),
    'failing-remainder.py': textOf('harness/tools/explore/fixtures/failing-remainder.py'),
  },
  'docs/inspect.md': { 'dump.json': DUMP_JSON, ...copiesOf('examples/dumps/replaced-pod.yaml') },
  'docs/recipes.md': { 'dump.json': DUMP_JSON },
  'docs/reproduce.md': copiesOf('examples/dumps/replaced-pod.yaml'),
  'docs/sharding.md': { ...SCENARIOS, 'chat.yaml': SMALL_SCENARIO },
  'docs/traces.md': { 'requests.csv': ELEVEN_HOUR_TRACE },
  'docs/tuning.md': copiesOf('examples/tuning/daily-curve.yaml'),
};
