import { availableParallelism, cpus, loadavg } from 'node:os';
import { sharedPath } from '../testing/shared.ts';
import { measure, type Usage } from './measure.ts';

const RUNS = 5;

const BENCHMARKS: readonly { name: string; args: () => string[]; targets: Partial<Usage> }[] = [
  { name: 'start-up', args: () => ['--version'], targets: { wallMs: 150 } },
  { name: 'azure-hour', args: () => ['run', sharedPath('examples/azure-hour.yaml')], targets: { wallMs: 2000 } },
  { name: 'library', args: () => ['run', '--library'], targets: { wallMs: 15_000 } },
];

const COLUMNS = [
  { figure: 'wallMs', title: 'Wall time', unit: 'ms' },
  { figure: 'cpuMs', title: 'CPU time', unit: 'ms' },
  { figure: 'peakMib', title: 'Peak memory', unit: 'MiB' },
] as const;

const printRow = (cells: readonly string[]) => console.log(`| ${cells.join(' | ')} |`);

const names = BENCHMARKS.map(({ name }) => name);
const wanted = process.argv.length > 2 ? process.argv.slice(2) : names;
const unknown = wanted.find((name) => !names.includes(name));
if (unknown !== undefined) {
  console.error(`there is no benchmark ${unknown}; choose from ${names.join(', ')}`);
  process.exit(2);
}

const machine = `${cpus()[0]?.model}, ${availableParallelism()} cores, load average ${loadavg()[0]?.toFixed(1)}`;
console.log(`Median of ${RUNS} runs. Node ${process.version}, ${machine}.\n`);
const titles = ['Benchmark', ...COLUMNS.map(({ title }) => title), 'Target'];
printRow(titles);
printRow(titles.map(() => '---'));

for (const { name, args, targets } of BENCHMARKS.filter(({ name }) => wanted.includes(name))) {
  const usage = measure(args(), RUNS);
  const verdicts = COLUMNS.flatMap(({ figure, title, unit }) => {
    const limit = targets[figure];
    if (limit === undefined) return [];
    const met = usage[figure] < limit;
    if (!met) process.exitCode = 1;
    return `${title.toLowerCase()} under ${limit} ${unit}: ${met ? 'met' : 'MISSED'}`;
  });
  printRow([name, ...COLUMNS.map(({ figure, unit }) => `${Math.round(usage[figure])} ${unit}`), verdicts.join('; ')]);
}
