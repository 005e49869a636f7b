import { availableParallelism, cpus, loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { messageOf } from '../platform/problems.ts';
import { blisRequestsPerCpuSecond } from './blis.ts';
import { measure, type Usage } from './measure.ts';
import { BENCHMARKS, PREFIX, PREFIXES, SPEED } from './speed-benchmarks.ts';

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

type Benchmark = (typeof BENCHMARKS)[number];

function costOf({ args, baseline, runs }: Benchmark, program?: string): Usage {
  const usage = measure(args(), runs, program);
  return { ...usage, cpuMs: usage.cpuMs - (baseline ? measure(baseline(), runs, program).cpuMs : 0) };
}

const measured = new Map<string, Usage>();
function usageOf(benchmark: Benchmark): Usage {
  const usage = measured.get(benchmark.name) ?? costOf(benchmark);
  measured.set(benchmark.name, usage);
  return usage;
}

console.log(
  `Node ${process.version}, ${cpus()[0]?.model}, ${availableParallelism()} cores, load average ${loadavg()[0]?.toFixed(1)}.\n`,
);
const titles = ['Benchmark', 'Wall time', 'CPU time', 'Peak memory', 'Targets'];
printRow(titles);
printRow(titles.map(() => '---'));

for (const benchmark of BENCHMARKS.filter(({ name }) => positionals.length === 0 || positionals.includes(name))) {
  const usage = usageOf(benchmark);
  const verdicts = benchmark
    .targets(usage, () => usageOf(SPEED))
    .map(({ what, value, atMost = Infinity, atLeast = 0 }) => {
      const isMet = value <= atMost && value >= atLeast;
      if (!isMet) process.exitCode = 1;
      const goal = atLeast > 0 ? `at least ${figure(atLeast)}` : `at most ${figure(atMost)}`;
      return `${figure(value)} ${what} (${goal}${isMet ? '' : ': MISSED'})`;
    });
  const { wallMs, cpuMs, peakMib } = usage;
  printRow([
    benchmark.name,
    `${figure(wallMs / 1000)} s`,
    `${figure(cpuMs / 1000)} s`,
    `${Math.round(peakMib)} MiB`,
    verdicts.join('; '),
  ]);
}

const RIVALS = [
  [SPEED, undefined, 140],
  [PREFIXES, PREFIX, 40],
] as const;
for (const [benchmark, prefix, target] of RIVALS) {
  if (values.blis === undefined || !measured.has(benchmark.name)) continue;
  const { requests, cpuMs } = usageOf(benchmark);
  const theirs = await blisRequestsPerCpuSecond(values.blis, prefix);
  const ratio = (1000 * requests) / cpuMs / theirs;
  if (ratio < target) process.exitCode = 1;
  console.log(
    `\n${benchmark.name}: BLIS does ${figure(theirs)} requests a CPU second, and we do ${figure(ratio)}× that (at least ${target}×).`,
  );
}

for (const benchmark of BENCHMARKS) {
  const { name } = benchmark;
  const ours = measured.get(name);
  if (values.against === undefined || !ours) continue;
  try {
    const ratio = costOf(benchmark, values.against).cpuMs / ours.cpuMs;
    console.log(`\n${name}: ${figure(ratio)} times as fast as ${values.against}, in CPU time.`);
  } catch (error) {
    // An earlier build lacks the features of some benchmarks.
    console.log(`\n${name}: ${values.against} cannot run it. ${messageOf(error)}`);
  }
}
