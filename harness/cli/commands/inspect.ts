import { Argument, type Command } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { INSPECTION_FORMATS } from '../../../reports/formats.ts';
import { inspectionSuites } from '../../../reports/inspect/ci.ts';
import { inspectionReport } from '../../../reports/inspect/terminal.ts';
import { inspectionJson } from '../../../reports/text/json.ts';
import { readDump } from '../../input/dump/read-dump.ts';
import { inspect, whyNoVerdict } from '../../tools/inspect/inspect.ts';
import { FAIL_ON_OPTION, type FlagsOf, flag, JSON_OPTION, option } from '../flags/options.ts';
import { EXIT, type ExitCode, type Streams, writeLines } from '../output/command.ts';
import { REPORT_FILES } from '../output/output-folder.ts';
import { Reporter } from '../output/reporter.ts';

export const EXAMPLES = `
Examples:
  weighbridge inspect before.json after.json
  kubectl get httproutes,services,endpointslices,pods,f5-big-analyzers -A -o json | weighbridge inspect -
  weighbridge inspect dump.yaml --json --fail-on warning`;

export const VERDICT_FILES = REPORT_FILES;

export const ARGUMENT = new Argument('<dumps...>', 'files or folders of kubectl output, or - for standard input');

export const OPTIONS = {
  failOn: FAIL_ON_OPTION.default('error'),
  out: option('<folder>', 'write the reports to this folder'),
  json: JSON_OPTION,
  verbose: flag('show every route, pod and finding in full, and stack traces'),
};
type Flags = FlagsOf<typeof OPTIONS>;

export async function execute(command: Command, streams: Streams): Promise<ExitCode> {
  const flags = command.optsWithGlobals<Flags>();
  const dump = await readDump(command.args);
  const result = inspect(dump);

  const reporter = new Reporter(streams, flags);
  const lack = whyNoVerdict(result);
  if (lack) {
    writeLines(streams.stderr, result.notes, 'note: ');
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
