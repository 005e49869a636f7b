import { type Command, Option } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { INSPECTION_FORMATS } from '../../../reports/formats.ts';
import { inspectionSuites } from '../../../reports/inspect/ci.ts';
import { inspectionReport } from '../../../reports/inspect/terminal.ts';
import { inspectionJson } from '../../../reports/text/json.ts';
import { printable } from '../../../reports/text/printable.ts';
import { readDump } from '../../input/dump/read-dump.ts';
import { inspect, whyNoVerdict } from '../../tools/inspect/inspect.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';
import { REPORT_FILES } from '../output/output-folder.ts';
import { Reporter, type ReportFlags } from '../output/reporter.ts';

const EXAMPLES = `
Examples:
  weighbridge inspect before.json after.json
  kubectl get httproutes,services,endpointslices,pods,f5-big-analyzers -A -o json | weighbridge inspect -
  weighbridge inspect dump.yaml --json --fail-on warning`;

interface InspectFlags extends ReportFlags {
  readonly failOn: 'error' | 'warning';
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

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<InspectFlags>();
  const dump = await readDump(command.args);
  const result = inspect(dump);

  const reporter = new Reporter(streams, flags);
  const lack = whyNoVerdict(result);
  if (lack) {
    for (const note of result.notes) streams.stderr.write(`note: ${printable(note)}\n`);
    if (result.routes.length + result.gaps.length > 0) reporter.printJson(inspectionJson, result);
    throw new UsageError(`nothing to inspect: ${command.args.join(', ')} ${lack}`);
  }
  reporter.print(inspectionReport, result, reporter.style);
  reporter.annotate(inspectionSuites(result, flags.failOn));
  reporter.printJson(inspectionJson, result);
  reporter.write(INSPECTION_FORMATS, result, flags.failOn);
  const { error, warning } = result.counts;
  return error > 0 || (flags.failOn === 'warning' && warning > 0) ? EXIT.checkFailed : EXIT.success;
}
