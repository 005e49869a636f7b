import { basename, dirname, join, parse } from 'node:path';
import { type Command, Option } from 'commander';
import { SCOPES, type Scope } from '../../../platform/annotations/weights.ts';
import { fidelityLines } from '../../../reports/run/fidelity.ts';
import { replayLines } from '../../../reports/run/metrics-replay.ts';
import { printable, quoteForShell } from '../../../reports/text/printable.ts';
import { readDump } from '../../input/dump/read-dump.ts';
import { replayMetrics } from '../../run/replay-metrics.ts';
import { EXPECTS, labelOf, type ReproduceOptions } from '../../tools/reproduce/draft.ts';
import { reproduceAndCompare } from '../../tools/reproduce/refine.ts';
import { collect } from '../flags/repeatable.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';
import { checkOutputFile, OutputFolder } from '../output/output-folder.ts';

const EXAMPLES = `
Examples:
  weighbridge reproduce dump.json --out bug.yaml
  weighbridge reproduce dump.json --out regression.yaml --expect healthy --continue`;
const NO_FIDELITY = '  note: with no recorded load and latency to compare, it is unknown how true its latencies are';

interface Flags {
  readonly out: string;
  readonly expect: ReproduceOptions['expect'];
  readonly continue?: boolean;
  readonly allowScript?: boolean;
  readonly route?: readonly string[];
  readonly scope?: Scope;
  readonly ipv4?: boolean;
  readonly lightLoad?: boolean;
  readonly force?: boolean;
}

export function configure(command: Command): void {
  const expect = new Option('--expect <what>', "check for the dump's own split, or for healthy weights");
  command
    .argument('<dumps...>', 'files or folders from kubectl, or - for standard input')
    .requiredOption('--out <file>', 'the scenario to write (required)')
    .addOption(expect.choices(EXPECTS).default('observed'))
    .option('--continue', "let the analyzer continue from the dump's weights instead of pinning them")
    .option('--allow-script', "allow the dump's custom script to run; read it first")
    .option('--route <name>', 'include only this route (repeatable)', collect)
    .addOption(new Option('--scope <scope>', 'the scope of the weights, if the dump leaves it open').choices(SCOPES))
    .option('--ipv4', 'give IPv6 pods IPv4 addresses, so that the scenario runs on kind')
    .option('--light-load', "write a short, light load instead of the load in the dump's metrics")
    .option('--force', 'overwrite existing files')
    .addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, { stdout, stderr }: Streams): Promise<ExitCode> {
  const {
    out,
    expect,
    scope,
    route: routes = [],
    ipv4 = false,
    force = false,
    lightLoad,
    ...flags
  } = command.opts<Flags>();
  checkOutputFile(out, true);
  const dump = await readDump(command.args);
  const [continues, allowsScript] = [flags.continue ?? false, flags.allowScript ?? false];
  const stem = labelOf(parse(out).name, 'scenario');
  const options = { expect, continues, allowsScript, routes, scope, ipv4, stem, lightLoad };
  const { scenario, fidelity, ...reproduction } = await reproduceAndCompare(dump, options, command.args.join(', '));

  // The scenario goes last, so that it never names a file that is not there.
  const files = [...reproduction.files, [basename(out), reproduction.text] as const];
  const pathOf = (name: string) => join(dirname(out), name);
  const inputs = [...dump.objects, ...dump.bareAnnotations, ...dump.series].map(({ place }) => place.file);
  for (const [name] of files) checkOutputFile(pathOf(name), force, inputs);
  const folder = new OutputFolder(dirname(out));
  for (const [name, text] of files) folder.write(name, [text]);

  for (const note of [...dump.notes, ...reproduction.notes]) stderr.write(`note: ${printable(note)}\n`);
  const replay = scenario.recordedMetrics && (await replayMetrics(scenario, scenario.recordedMetrics));
  const lines = [
    ...files.map(([name]) => `Wrote ${pathOf(name)}`),
    ...reproduction.assumptions.map((assumption) => `  assumed: ${assumption}`),
    ...(fidelity ? ['', ...fidelityLines(fidelity.pods)] : [NO_FIDELITY]),
    ...(replay ? ['', ...replayLines(replay), ''] : []),
    ...reproduction.omissions.map((omission) => `  note: ${omission}`),
    `Run it with: weighbridge run ${quoteForShell(out)}`,
  ];
  stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
  return EXIT.success;
}
