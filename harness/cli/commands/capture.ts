import { type Command, InvalidArgumentError, Option } from 'commander';
import type { KubeObject } from '../../../platform/cluster.ts';
import { formatDuration, parseDuration } from '../../../platform/duration.ts';
import { labelName } from '../../../platform/fields.ts';
import { UsageError } from '../../../platform/problems.ts';
import { wallNowMs } from '../../../platform/real-clock.ts';
import { kubeList } from '../../../reports/text/json.ts';
import { printable } from '../../../reports/text/printable.ts';
import { atUrl, type ServicePort, throughApiServer } from '../../tools/capture/prometheus-access.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';
import { abortOnSignals } from '../output/interruption.ts';
import { checkOutputFile, writeOutputFile } from '../output/output-folder.ts';

const DEFAULT_SPAN_MS = 15 * 60_000;

const EXAMPLES = `
It only reads, and never asks for a Secret.

Examples:
  weighbridge capture --context prod | weighbridge inspect -
  weighbridge capture --context prod --namespace llm --anonymize --out dump.json
  weighbridge capture --context prod --prometheus-service monitoring/prometheus:9090 --watch 30m --out dump.json`;

interface Flags {
  readonly context: string;
  readonly namespace?: readonly string[];
  readonly out?: string;
  readonly force?: boolean;
  readonly anonymize?: boolean;
  readonly prometheus?: string;
  readonly prometheusService?: ServicePort;
  readonly span?: number;
  readonly watch?: number;
}

const isLabel = (text: string) => labelName.safeParse(text).success;

function addNamespace(name: string, earlier: string[] = []): string[] {
  if (isLabel(name)) return [...new Set([...earlier, name])];
  throw new InvalidArgumentError('Expected the name of a namespace.');
}

function servicePort(text: string): ServicePort {
  const [, namespace = '', name = '', port = ''] = /^(.*)\/(.*):(.*)$/.exec(text) ?? [];
  if ([namespace, name, port].every(isLabel)) return { namespace, name, port };
  throw new InvalidArgumentError('Expected NAMESPACE/NAME:PORT, such as monitoring/prometheus:9090.');
}

function spanMs(text: string): number {
  const durationMs = parseDuration(text) ?? 0;
  if (durationMs >= 1000) return durationMs;
  throw new InvalidArgumentError('Expected a duration of at least 1s, such as 15m or 2d.');
}

export function configure(command: Command): void {
  command
    .requiredOption('--context <name>', 'the kubeconfig context to read; the current one is never used (required)')
    .option('--namespace <name>', 'read only this namespace (repeatable)', addNamespace)
    .option('--out <file>', 'write the dump to this file instead of printing it')
    .option('--force', 'overwrite the --out file')
    .option('--anonymize', 'replace names and addresses, and keep only the fields that affect weights')
    .addOption(
      new Option('--prometheus <url>', 'add recent metrics from this Prometheus').conflicts('prometheusService'),
    )
    .option('--prometheus-service <namespace/name:port>', "the same, through the API server's proxy", servicePort)
    .option('--span <duration>', 'how far back the metrics go (default: 15m)', spanMs)
    .option('--watch <duration>', 'also record weight changes for this long; Ctrl-C saves and stops', spanMs)
    .addHelpText('after', EXAMPLES);
}

function checkFlags({ out, force, prometheus, prometheusService, span }: Flags): void {
  // The URL is not repeated, since it may hold a password.
  if (prometheus !== undefined && !(/^https?:\/\/[^?#]+$/i.test(prometheus) && URL.canParse(prometheus))) {
    throw new UsageError('--prometheus needs an http:// or https:// URL with no query');
  }
  if (span !== undefined && prometheus === undefined && !prometheusService) {
    throw new UsageError('--span needs --prometheus or --prometheus-service');
  }
  if (out !== undefined) checkOutputFile(out, force);
}

export async function execute(command: Command, { stdout, stderr }: Streams): Promise<ExitCode> {
  const flags = command.opts<Flags>();
  checkFlags(flags);
  const { context, namespace = [], out, prometheus, prometheusService, span = DEFAULT_SPAN_MS } = flags;
  // These take long to load, and --help has no need of them.
  const [{ kubeConfigForContext }, { KubeApi }, { capture, watchWeights }] = await Promise.all([
    import('../../../platform/kube/kube-config.ts'),
    import('../../../platform/kube/kube-api.ts'),
    import('../../tools/capture/capture.ts'),
  ]);
  const api = new KubeApi(kubeConfigForContext(context));
  const access = prometheus ? atUrl(prometheus) : prometheusService && throughApiServer(api, prometheusService);
  const options = {
    namespaces: namespace,
    metrics: access && { access, spanMs: span },
    anonymized: flags.anonymize === true,
    nowMs: wallNowMs(),
  };
  const stop = new AbortController();
  const watch = (durationMs: number) => {
    const save =
      out === undefined ? undefined : (items: readonly KubeObject[]) => writeOutputFile(out, kubeList(items));
    stderr.write(`Watching the weights for ${formatDuration(durationMs)}. Ctrl-C keeps what has been seen.\n`);
    return watchWeights(api, options, { durationMs, signal: stop.signal, save }).finally(abortOnSignals(stop));
  };
  const { items, notes } = await (flags.watch === undefined ? capture(api, options) : watch(flags.watch));

  for (const note of notes) stderr.write(`note: ${printable(note)}\n`);
  if (out === undefined) for (const piece of kubeList(items)) stdout.write(piece);
  else {
    writeOutputFile(out, kubeList(items));
    stdout.write(`Wrote ${printable(out)}. weighbridge inspect explains it.\n`);
  }
  stop.signal.throwIfAborted();
  return EXIT.success;
}
