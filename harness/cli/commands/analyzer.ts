import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Command } from 'commander';
import type { AnalyzerOptions } from '../../../analyzer/process/run-analyzer.ts';
import { type AnalyzerSettings, analyzerSettings } from '../../../analyzer/settings.ts';
import { refusal, UsageError } from '../../../platform/problems.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { Findings } from '../../input/document/findings.ts';
import { parse } from '../../input/document/parse.ts';
import { readDocuments } from '../../input/document/yaml-text.ts';
import { type FlagsOf, flag, option } from '../flags/options.ts';
import { addNamespace, parseNamespace, parsePort } from '../flags/values.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';

const POD_PORT = 8080;
/** That of deploy/analyzer.yaml, so that a copy run by hand does not write beside the deployed one. */
const LEASE_NAMESPACE = 'weighbridge-system';
const MAX_SETTINGS_BYTES = 1024 * 1024;
const STOP_SIGNALS = ['SIGTERM', 'SIGINT'] as const;

export const EXAMPLES = `
It reads F5's resource and writes F5's annotation, with Weighbridge's own formula.

Examples:
  weighbridge analyzer --context staging --prometheus http://127.0.0.1:9090
  weighbridge analyzer --context staging --namespace llm --write --lease-namespace llm
  weighbridge analyzer --context staging --settings '{"assumptions":{"rampUp":"1m"}}'`;

export const OPTIONS = {
  context: option('<name>', 'the kubeconfig context to use; required outside a pod'),
  write: flag('write to the cluster (default: a dry run that only logs)'),
  namespace: option('<name>', 'watch only this namespace (repeatable)', addNamespace),
  settings: option('<json-or-file>', 'the annotation and assumptions settings, as in a scenario'),
  prometheus: option('<url>', "send every query here, without the data source's credentials"),
  scriptRunner: option('<socket>', 'run custom scripts in the script runner at this Unix socket'),
  runScripts: flag("run the cluster's custom scripts on this machine, with your privileges; not allowed in a pod"),
  port: option('<number>', `serve /healthz, /readyz and /metrics (default in a pod: ${POD_PORT})`, parsePort),
  leaseNamespace: option(
    '<name>',
    `where replicas elect a leader (default: the pod's namespace, or ${LEASE_NAMESPACE})`,
    parseNamespace,
  ),
};
type Flags = FlagsOf<typeof OPTIONS>;

export async function execute(command: Command, { stdout }: Streams): Promise<ExitCode> {
  const flags = command.opts<Flags>();
  const scripts = readScripts(flags);
  const settings = readSettings(flags.settings ?? '{}');

  // These take long to load, and --help has no need of them.
  const [{ kubeConfigForContext, kubeConfigInPod }, { runAnalyzer }, { isHttpUrl }] = await Promise.all([
    import('../../../platform/kube/kube-config.ts'),
    import('../../../analyzer/process/run-analyzer.ts'),
    import('../../../analyzer/process/prometheus-source.ts'),
  ]);
  if (flags.prometheus !== undefined && !isHttpUrl(flags.prometheus)) {
    throw new UsageError('--prometheus needs an http:// or https:// URL');
  }
  const isPod = flags.context === undefined;
  const config = flags.context === undefined ? kubeConfigInPod() : kubeConfigForContext(flags.context);
  if (!config)
    throw new UsageError('outside a pod, name the cluster with --context; the current context is never used');

  const port = flags.port ?? (isPod ? POD_PORT : undefined);
  const podNamespace = isPod ? process.env.POD_NAMESPACE || config.contexts[0]?.namespace : undefined;
  const lease = {
    namespace: flags.leaseNamespace ?? podNamespace ?? LEASE_NAMESPACE,
    // A pod keeps its name when its container restarts, and so takes its own Lease back at once.
    identity: isPod ? process.env.POD_NAME || hostname() : `${hostname()}_${randomUUID()}`,
  };
  const options: AnalyzerOptions = {
    config,
    namespaces: flags.namespace ?? [],
    settings,
    prometheusUrl: flags.prometheus,
    scripts,
    address: port === undefined ? undefined : { host: isPod ? undefined : '127.0.0.1', port },
    lease: flags.write ? lease : undefined,
    writeLine: (line) => stdout.write(line),
  };
  // The first signal asks it to stop. A second ends the process.
  const stopping = new AbortController();
  const stop = () => stopping.abort();
  for (const name of STOP_SIGNALS) process.once(name, stop);
  await runAnalyzer(options, stopping.signal).finally(() => {
    for (const name of STOP_SIGNALS) process.off(name, stop);
  });
  return EXIT.success;
}

function readScripts({ scriptRunner, runScripts, context }: Flags): AnalyzerOptions['scripts'] {
  if (scriptRunner === '') throw new UsageError('--script-runner needs the path of a Unix socket');
  if (!runScripts) return scriptRunner === undefined ? undefined : { socketPath: scriptRunner };
  if (scriptRunner !== undefined) throw new UsageError('give --run-scripts or --script-runner, not both');
  if (context !== undefined) return 'here';
  throw new UsageError(
    "--run-scripts needs --context; in a pod, use --script-runner to keep scripts from the pod's token",
  );
}

function readSettings(jsonOrPath: string): AnalyzerSettings {
  const isInline = jsonOrPath.trimStart().startsWith('{');
  const file = isInline ? '--settings' : jsonOrPath;
  const findings = new Findings(file);
  const text = isInline ? jsonOrPath : readTextFile(file, MAX_SETTINGS_BYTES);
  const [document, second] = readDocuments(text, file, findings);
  if (!document || second) throw refusal(file, 'must hold exactly one map of settings');
  const settings = parse(document, analyzerSettings);
  findings.throwIfAnyProblem();
  return settings as AnalyzerSettings;
}
