import { basename, dirname, join, parse } from 'node:path';
import { Argument, type Command } from 'commander';
import { SCOPES } from '../../../platform/annotations/weights.ts';
import { fidelityLines } from '../../../reports/run/fidelity.ts';
import { replayLines } from '../../../reports/run/metrics-replay.ts';
import { quoteForShell } from '../../../reports/text/printable.ts';
import { readDump } from '../../input/dump/read-dump.ts';
import { replayMetrics } from '../../run/replay-metrics.ts';
import { EXPECTS, labelOf } from '../../tools/reproduce/draft.ts';
import { reproduceAndCompare } from '../../tools/reproduce/refine.ts';
import { choice, type FlagsOf, flag, option } from '../flags/options.ts';
import { collect } from '../flags/values.ts';
import { EXIT, type ExitCode, type Streams, writeLines } from '../output/command.ts';
import { checkOutputFile, OutputFolder } from '../output/output-folder.ts';

export const EXAMPLES = `
Examples:
  weighbridge reproduce dump.json --out bug.yaml
  weighbridge reproduce dump.json --out regression.yaml --expect healthy --continue`;
const NO_FIDELITY = '  note: with no recorded load and latency to compare, it is unknown how true its latencies are';

export const ARGUMENT = new Argument('<dumps...>', 'files or folders from kubectl, or - for standard input');

export const OPTIONS = {
  out: option('<file>', 'the scenario to write (required)').required(),
  expect: choice('<what>', "check for the dump's own split, or for healthy weights", EXPECTS).default('observed'),
  continue: flag("let the analyzer continue from the dump's weights instead of pinning them"),
  allowScript: flag("allow the dump's custom script to run; read it first"),
  route: option('<name>', 'include only this route (repeatable)', collect),
  scope: choice('<scope>', 'the scope of the weights, if the dump leaves it open', SCOPES),
  ipv4: flag('give IPv6 pods IPv4 addresses, so that the scenario runs on kind'),
  lightLoad: flag("write a short, light load instead of the load in the dump's metrics"),
  force: flag('overwrite existing files'),
};
type Flags = FlagsOf<typeof OPTIONS>;

export async function execute(command: Command, { stdout, stderr }: Streams): Promise<ExitCode> {
  const flags = command.opts<Flags>();
  const { out, expect, scope, route: routes = [], ipv4 = false, force, lightLoad } = flags;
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

  writeLines(stderr, [...dump.notes, ...reproduction.notes], 'note: ');
  const replay = scenario.recordedMetrics && (await replayMetrics(scenario, scenario.recordedMetrics));
  writeLines(stdout, [
    ...files.map(([name]) => `Wrote ${pathOf(name)}`),
    ...reproduction.assumptions.map((assumption) => `  assumed: ${assumption}`),
    ...(fidelity ? ['', ...fidelityLines(fidelity.pods)] : [NO_FIDELITY]),
    ...(replay ? ['', ...replayLines(replay), ''] : []),
    ...reproduction.omissions.map((omission) => `  note: ${omission}`),
    `Run it with: weighbridge run ${quoteForShell(out)}`,
  ]);
  return EXIT.success;
}
