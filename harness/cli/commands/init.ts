import { existsSync } from 'node:fs';
import { basename, dirname, relative, sep } from 'node:path';
import type { Command } from 'commander';
import { InputError, UsageError } from '../../../platform/problems.ts';
import { printable } from '../../../reports/text/printable.ts';
import { quoteForShell } from '../../../reports/text/shell.ts';
import { readInputFiles } from '../../input/files.ts';
import { isManifestFile } from '../../input/scenario/load-scenario.ts';
import { setupFromManifests } from '../../tools/init/manifest-setup.ts';
import { PLAIN_SETUP } from '../../tools/init/setup.ts';
import { schemaLocation, starter } from '../../tools/init/starter.ts';
import { addVarFlag, type OverrideFlags, overridesOf } from '../flags/overrides.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';
import { checkOutputFile, writeOutputFile } from '../output/output-folder.ts';

const EXAMPLES = `
Examples:
  weighbridge init --out chat.yaml
  weighbridge init routes.yaml analyzer.yaml --var namespace=llm --out tests/chat.yaml`;

interface Flags extends OverrideFlags {
  readonly out?: string;
  readonly force?: true;
}

export function configure(command: Command): void {
  command
    .argument('[manifests...]', 'your routes, analyzer and Deployments: files, or folders to search for them')
    .option('--out <file>', 'write the scenario to this file instead of printing it')
    .option('--force', 'overwrite the --out file');
  addVarFlag(command).addHelpText('after', EXAMPLES);
}

const KUSTOMIZATION = /^kustomization\.ya?ml$/;

function manifestFiles(paths: readonly string[], stderr: Streams['stderr']): string[] {
  const files: string[] = [];
  const problems = readInputFiles(paths, ({ path, named }) => {
    if (named && !existsSync(path)) {
      throw new InputError([{ file: path, message: 'no such file of manifests; --out names the scenario to write' }]);
    }
    if (KUSTOMIZATION.test(basename(path)))
      stderr.write(`warning: ${printable(path)} is not applied; give init the output of kustomize build\n`);
    if (named || isManifestFile(path)) files.push(path);
  });
  if (problems.length > 0) throw new InputError(problems);
  if (paths.length > 0 && files.length === 0) throw new UsageError(`no manifests in ${paths.join(', ')}`);
  return files;
}

export async function execute(command: Command, { stdout, stderr }: Streams): Promise<ExitCode> {
  const { out, force, ...flags } = command.opts<Flags>();
  const files = manifestFiles(command.args, stderr);
  if (flags.var && files.length === 0) throw new UsageError('--var needs manifests to fill');
  checkOutputFile(out, force, files);

  const file = out ?? 'starter scenario';
  const vars = new Map(Object.entries(overridesOf(flags).vars));
  const pathOf = (manifest: string) => relative(dirname(file), manifest).replaceAll(sep, '/');
  const setup = files.length > 0 ? setupFromManifests(files, vars, pathOf) : PLAIN_SETUP;
  const { text, assumptions, warnings } = await starter(setup, file, schemaLocation(dirname(file)));

  for (const warning of warnings) stderr.write(`warning: ${printable(warning)}\n`);
  if (out === undefined) {
    stdout.write(text);
    return EXIT.success;
  }
  writeOutputFile(out, [text]);
  const lines = [
    `Wrote ${out}`,
    ...assumptions.map((assumption) => `  assumed: ${assumption}`),
    `Run it with: weighbridge run ${quoteForShell(out)}`,
  ];
  stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
  return EXIT.success;
}
