import { dirname, relative, sep } from 'node:path';
import type { Command } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { printable, quoteForShell } from '../../../reports/text/printable.ts';
import type { ChartOptions } from '../../input/scenario/manifests/render.ts';
import { setupFromManifests } from '../../tools/init/setup.ts';
import { sourcesAt } from '../../tools/init/sources.ts';
import { example, schemaLocation, starter } from '../../tools/init/starter.ts';
import type { OverrideFlags } from '../flags/overrides.ts';
import { addVarFlag, overridesOf } from '../flags/overrides.ts';
import type { ExitCode, Streams } from '../output/command.ts';
import { EXIT } from '../output/command.ts';
import { checkOutputFile, writeOutputFile } from '../output/output-folder.ts';

const EXAMPLES = `
Examples:
  weighbridge init --out chat.yaml
  weighbridge init routes.yaml analyzer.yaml --var namespace=llm --out tests/chat.yaml
  weighbridge init overlays/prod --out gate.yaml
  weighbridge init chart --values prod.yaml --release llm --namespace llm --out gate.yaml`;

interface Flags extends Pick<OverrideFlags, 'var'>, ChartOptions {
  readonly out?: string;
  readonly force?: true;
}

export function configure(command: Command): void {
  command
    .argument(
      '[manifests...]',
      'your routes, analyzer and Deployments: files, folders, kustomize overlays or Helm charts',
    )
    .option('--values <file>', 'values for the chart (repeatable)', (file, files: string[] = []) => [...files, file])
    .option('--release <name>', "the chart's release name")
    .option('--namespace <name>', 'where the chart is installed')
    .option('--out <file>', 'write the scenario to this file instead of printing it')
    .option('--force', 'overwrite the --out file');
  addVarFlag(command).addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, { stdout, stderr }: Streams): Promise<ExitCode> {
  const { out, force, var: given, ...chart } = command.opts<Flags>();
  const sources = sourcesAt(command.args, chart);
  if (given && sources.length === 0) throw new UsageError('--var needs manifests to fill');

  const file = out ?? 'starter scenario';
  const vars = new Map(Object.entries(overridesOf({ var: given }).vars));
  const pathOf = (manifest: string) => relative(dirname(file), manifest).replaceAll(sep, '/') || '.';
  const setup = sources.length > 0 ? setupFromManifests(sources, vars, pathOf) : undefined;
  checkOutputFile(out, force, setup?.files);
  const schema = schemaLocation(dirname(file));
  const { text, remarks, warnings } = setup ? await starter(setup, file, schema) : example(schema);
  const said = remarks.map((remark) => remark.replace(/^\w+/, (mark) => mark.toLowerCase()));

  for (const warning of warnings) stderr.write(`warning: ${printable(warning)}\n`);
  if (out === undefined) {
    for (const remark of said.filter((each) => each.startsWith('weakness'))) stderr.write(`${printable(remark)}\n`);
    stdout.write(text);
    return EXIT.success;
  }
  writeOutputFile(out, [text]);
  const lines = [
    `Wrote ${out}`,
    ...said.map((remark) => `  ${remark}`),
    `Run it with: weighbridge run ${quoteForShell(out)}`,
  ];
  stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
  return EXIT.success;
}
