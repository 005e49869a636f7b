import { type Command, Option } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { INSPECTION_FORMATS } from '../../../reports/formats.ts';
import { inspectionSuites } from '../../../reports/inspect/ci.ts';
import { inspectionJson } from '../../../reports/inspect/json.ts';
import { inspectionReport } from '../../../reports/inspect/terminal.ts';
import { printable } from '../../../reports/text/printable.ts';
import { readDump } from '../../input/dump/read-dump.ts';
import { inspect, whyNoVerdict } from '../../tools/inspect/inspect.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';
import { annotate, type GithubFlags } from '../output/github-annotations.ts';
import { OutputFolder, REPORT_FILES } from '../output/output-folder.ts';

const EXAMPLES = `
Examples:
  weighbridge inspect before.json after.json
  kubectl get httproutes,services,endpointslices,pods,f5-big-analyzers -A -o json | weighbridge inspect -
  weighbridge inspect dump.yaml --json --fail-on warning`;

interface InspectFlags extends GithubFlags {
  readonly failOn: 'error' | 'warning';
  readonly out?: string;
  readonly json?: true;
  readonly verbose?: true;
}

export const VERDICT_FILES = REPORT_FILES;

export function configure(command: Command): void {
  command
    .argument('<dumps...>', 'files or folders of kubectl output, or - for standard input')
    .addOption(
      new Option('--fail-on <severity>', 'the lowest severity that gives exit 1')
        .choices(['error', 'warning'])
        .default('error'),
    )
    .option('--out <folder>', 'write the reports to this folder')
    .option('--json', 'print the result as JSON, and the report on standard error')
    .option('--verbose', 'show every route, pod and finding in full, and stack traces')
    .addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, { stdout, stderr }: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<InspectFlags>();
  const dump = await readDump(command.args);
  const result = inspect(dump);

  const output = flags.json ? stderr : stdout;
  const options = { color: output.color === true, verbose: flags.verbose === true };
  const lack = whyNoVerdict(result);
  if (lack) {
    for (const note of result.notes) stderr.write(`note: ${printable(note)}\n`);
    if (flags.json && result.routes.length + result.gaps.length > 0)
      for (const piece of inspectionJson(result)) stdout.write(piece);
    throw new UsageError(`nothing to inspect: ${command.args.join(', ')} ${lack}`);
  }
  for (const piece of inspectionReport(result, options)) output.write(piece);
  annotate(output, flags, inspectionSuites(result, flags.failOn));
  if (flags.json) for (const piece of inspectionJson(result)) stdout.write(piece);
  if (flags.out !== undefined) new OutputFolder(flags.out).writeAll(INSPECTION_FORMATS, result, flags.failOn);
  const { error, warning } = result.counts;
  return error > 0 || (flags.failOn === 'warning' && warning > 0) ? EXIT.checkFailed : EXIT.success;
}
