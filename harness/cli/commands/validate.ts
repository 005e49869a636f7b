import type { Command } from 'commander';
import { refuseAny, UsageError } from '../../../platform/problems.ts';
import { printable } from '../../../reports/text/printable.ts';
import { readInputFiles } from '../../input/files.ts';
import { isRenderInput, validateFile } from '../../input/scenario/load-scenario.ts';
import { addOverrideFlags, type OverrideFlags, overridesOf } from '../flags/overrides.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';

const EXAMPLES = `
Examples:
  weighbridge validate scenarios
  weighbridge validate analyzer.yaml --var namespace=llm`;

export function configure(command: Command): void {
  command.argument('<paths...>', 'scenario or manifest files, or folders to search for them');
  addOverrideFlags(command).addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, { stdout }: Streams): Promise<ExitCode> {
  const overrides = overridesOf(command.opts<OverrideFlags>());
  let validFiles = 0;
  const problems = readInputFiles(command.args, ({ path, named }) => {
    if (!named && isRenderInput(path)) return;
    const { kind, notes } = validateFile(path, overrides);
    validFiles++;
    stdout.write(`${printable(path)}: valid ${kind}\n`);
    for (const { level, message } of notes) {
      stdout.write(`  ${level === 'warning' ? 'warning' : 'note'}: ${printable(message)}\n`);
    }
  });
  refuseAny(problems);
  if (validFiles === 0) throw new UsageError(`nothing to validate: no YAML file in ${command.args.join(', ')}`);
  return EXIT.success;
}
