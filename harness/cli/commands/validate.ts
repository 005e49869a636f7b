import { Argument, type Command } from 'commander';
import { refuseAny, UsageError } from '../../../platform/problems.ts';
import { readInputFiles } from '../../input/files.ts';
import { isRenderInput, validateFile } from '../../input/scenario/load-scenario.ts';
import { OVERRIDES, type OverrideFlags, overridesOf } from '../flags/options.ts';
import { EXIT, type ExitCode, type Streams, writeLines } from '../output/command.ts';

export const EXAMPLES = `
Examples:
  weighbridge validate scenarios
  weighbridge validate analyzer.yaml --var namespace=llm`;

export const ARGUMENT = new Argument('<paths...>', 'scenario or manifest files, or folders to search for them');

export const OPTIONS = OVERRIDES;

export async function execute(command: Command, { stdout }: Streams): Promise<ExitCode> {
  const overrides = overridesOf(command.opts<OverrideFlags>());
  let validFiles = 0;
  const problems = readInputFiles(command.args, ({ path, named }) => {
    if (!named && isRenderInput(path)) return;
    const { kind, notes } = validateFile(path, overrides);
    validFiles++;
    const said = notes.map(({ level, message }) => `  ${level === 'warning' ? 'warning' : 'note'}: ${message}`);
    writeLines(stdout, [`${path}: valid ${kind}`, ...said]);
  });
  refuseAny(problems);
  if (validFiles === 0) throw new UsageError(`nothing to validate: no YAML file in ${command.args.join(', ')}`);
  return EXIT.success;
}
