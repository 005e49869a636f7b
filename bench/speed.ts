import { availableParallelism, cpus, loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { blisRequestsPerCpuSecond } from './blis.ts';
import { builtRelease, measure, medianOf, OURS, type Usage } from './measure.ts';
import { BENCHMARKS, type Benchmark, SPEED, type Target } from './speed-benchmarks.ts';

const printRow = (cells: readonly string[]) => console.log(`| ${cells.join(' | ')} |`);
const figure = (value: number) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

const { values, positionals } = parseArgs({
  options: { blis: { type: 'string' }, against: { type: 'string' } },
  allowPositionals: true,
});
const names = BENCHMARKS.map(({ name }) => name);
const unknown = positionals.find((name) => !names.includes(name));
if (unknown !== undefined) {
  console.error(`there is no benchmark ${unknown}; choose from ${names.join(', ')}`);
  process.exit(2);
}

/** The builds take turns, so that a change in the machine's load falls on both. */
function compare({ args, baseline, runs, timesAsFast }: Benchmark): { ours: Usage; release?: Usage } {
  const [job, idle] = [args(), baseline?.()];
  const costOn = (program: string): Usage => {
    const usage = measure(job, program);
    return idle ? { ...usage, cpuMs: usage.cpuMs - measure(idle, program).cpuMs } : usage;
  };
  const ours: Usage[] = [];
  const release: Usage[] = [];
  for (let run = 0; run < runs; run++) {
    ours.push(costOn(OURS));
    if (timesAsFast !== undefined) release.push(costOn(values.against ?? builtRelease()));
  }
  return { ours: medianOf(ours), ...(release.length > 0 && { release: medianOf(release) }) };
}

function verdictOn({ what, value, atMost = Infinity, atLeast = 0 }: Target): string {
  const isMet = value <= atMost && value >= atLeast;
  if (!isMet) process.exitCode = 1;
  if (atLeast === 0 && atMost === Infinity) return `${figure(value)} ${what}`;
  const goal = atLeast > 0 ? `at least ${figure(atLeast)}` : `at most ${figure(atMost)}`;
  return `${figure(value)} ${what} (${goal}${isMet ? '' : ': MISSED'})`;
}

console.log(
  `Node ${process.version}, ${cpus()[0]?.model}, ${availableParallelism()} cores, load average ${loadavg()[0]?.toFixed(1)}.\n`,
);
const titles = ['Benchmark', 'CPU time', 'Peak memory', 'Targets'];
printRow(titles);
printRow(titles.map(() => '---'));

let speed: Usage | undefined;
for (const benchmark of BENCHMARKS.filter(({ name }) => positionals.length === 0 || positionals.includes(name))) {
  const { name, timesAsFast = 0, blis } = benchmark;
  const { ours, release } = compare(benchmark);
  if (benchmark === SPEED) speed = ours;
  const targets = benchmark.targets?.(ours, () => (speed ??= measure(SPEED.args()))) ?? [];
  if (release)
    targets.unshift({ what: 'times as fast as the release', value: release.cpuMs / ours.cpuMs, atLeast: timesAsFast });
  if (blis && values.blis !== undefined) {
    const value = (1000 * ours.requests) / ours.cpuMs / blisRequestsPerCpuSecond(values.blis, blis.prefix);
    targets.push({ what: 'times as fast as BLIS', value, atLeast: blis.timesAsFast });
  }
  printRow([
    name,
    `${figure(ours.cpuMs / 1000)} s`,
    `${Math.round(ours.peakMib)} MiB`,
    targets.map(verdictOn).join('; '),
  ]);
}
