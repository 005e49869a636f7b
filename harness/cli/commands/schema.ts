import type { Command } from 'commander';
import { scenarioSchemaText } from '../../input/scenario/top-level.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';

export const EXAMPLES = `
Examples:
  weighbridge schema > scenario.schema.json

For completion in an editor, start a scenario with this line:
  # yaml-language-server: $schema=scenario.schema.json`;

export async function execute(_command: Command, { stdout }: Streams): Promise<ExitCode> {
  stdout.write(scenarioSchemaText());
  return EXIT.success;
}
