import { dirname, relative, sep } from 'node:path';
import { Argument, type Command } from 'commander';
import { UsageError } from '../../../platform/problems.ts';
import { quoteForShell } from '../../../reports/text/printable.ts';
import { setupFromManifests } from '../../tools/init/setup.ts';
import { sourcesAt } from '../../tools/init/sources.ts';
import { example, schemaLocation, starter } from '../../tools/init/starter.ts';
import { type FlagsOf, flag, OVERRIDES, option, overridesOf } from '../flags/options.ts';
import { collect } from '../flags/values.ts';
import { EXIT, type ExitCode, type Streams, writeLines } from '../output/command.ts';
import { checkOutputFile, writeOutputFile } from '../output/output-folder.ts';

export const EXAMPLES = `
Examples:
  weighbridge init --out chat.yaml
  weighbridge init routes.yaml analyzer.yaml --var namespace=llm --out tests/chat.yaml
  weighbridge init overlays/prod --out gate.yaml
  weighbridge init chart --values prod.yaml --release llm --namespace llm --out gate.yaml`;

export const ARGUMENT = new Argument(
  '[manifests...]',
  'your routes, analyzer and Deployments: files, folders, kustomize overlays or Helm charts',
);

export const OPTIONS = {
  values: option('<file>', 'values for the chart (repeatable)', collect),
  release: option('<name>', "the chart's release name"),
  namespace: option('<name>', 'where the chart is installed'),
  out: option('<file>', 'write the scenario to this file instead of printing it'),
  force: flag('overwrite the --out file'),
  var: OVERRIDES.var,
};
type Flags = FlagsOf<typeof OPTIONS>;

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

  writeLines(stderr, warnings, 'warning: ');
  if (out === undefined) {
    const weaknesses = said.filter((remark) => remark.startsWith('weakness'));
    writeLines(stderr, weaknesses);
    stdout.write(text);
    return EXIT.success;
  }
  writeOutputFile(out, [text]);
  writeLines(stdout, [`Wrote ${out}`]);
  writeLines(stdout, said, '  ');
  writeLines(stdout, [`Run it with: weighbridge run ${quoteForShell(out)}`]);
  return EXIT.success;
}
