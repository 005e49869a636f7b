import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { RUN_LOG } from '../harness/tools/tune/run-log.ts';
import { packagePath } from '../platform/installation.ts';

const TARGET = { seeds: 10, seconds: 300, speedUp: 1.7 };
const MAX_SEEDS_FOR_RATIO = 3;

const { values } = parseArgs({ options: { seeds: { type: 'string', default: String(TARGET.seeds) } } });
const seeds = Number(values.seeds);
const printRow = (cells: readonly (string | number)[]) => console.log(`| ${cells.join(' | ')} |`);

/** The built command in a new process, saving its runs as it would for a user. */
function sweep(seeds: number, workers: number) {
  const out = mkdtempSync(join(tmpdir(), 'weighbridge-bench-'));
  try {
    const args = ['tune', 'bench/tune-workload.yaml', '--seeds', `${seeds}`, '--workers', `${workers}`, '--json'];
    const startMs = performance.now();
    const { status, stdout, stderr } = spawnSync(process.execPath, ['dist/weighbridge.js', ...args, '--out', out], {
      cwd: packagePath('.'),
      env: {},
      maxBuffer: Number.POSITIVE_INFINITY,
      encoding: 'utf8',
    });
    const seconds = (performance.now() - startMs) / 1000;
    if (status !== 0) throw new Error(`weighbridge ${args.join(' ')} exited with ${status}\n${stderr}`);
    const runs = readFileSync(join(out, RUN_LOG), 'utf8').trimEnd().split('\n').length;
    printRow([seeds, workers, runs, `${seconds.toFixed(1)} s`]);
    return { seconds, result: stdout };
  } finally {
    rmSync(out, { recursive: true, force: true });
  }
}

function judge(claim: string, isMet: boolean): void {
  console.log(`${claim}${isMet ? '' : ': MISSED'}`);
  if (!isMet) process.exitCode = 1;
}

const cores = availableParallelism();
console.log(
  `Node ${process.version}, ${cpus()[0]?.model}, ${cores} cores, load average ${loadavg()[0]?.toFixed(1)}.\n`,
);
const titles = ['Seeds', 'Workers', 'Runs', 'Wall time'];
printRow(titles);
printRow(titles.map(() => '---'));

const whole = seeds > MAX_SEEDS_FOR_RATIO ? sweep(seeds, cores) : undefined;
const one = sweep(Math.min(seeds, MAX_SEEDS_FOR_RATIO), 1);
const two = sweep(Math.min(seeds, MAX_SEEDS_FOR_RATIO), 2);
const speedUp = one.seconds / two.seconds;

console.log();
if (whole && seeds === TARGET.seeds) {
  judge(
    `The default sweep takes ${whole.seconds.toFixed(0)} s (under ${TARGET.seconds})`,
    whole.seconds < TARGET.seconds,
  );
} else console.log(`The time is judged only with ${TARGET.seeds} seeds`);
judge(
  `Two workers are ${speedUp.toFixed(2)} times as fast as one (at least ${TARGET.speedUp})`,
  speedUp >= TARGET.speedUp,
);
judge('Both give the same bytes', one.result === two.result);
