import type { Command } from 'commander';
import type { KubeObject } from '../../../platform/cluster.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { UsageError } from '../../../platform/problems.ts';
import { wallNowMs } from '../../../platform/real-clock.ts';
import { kubeList } from '../../../reports/text/json.ts';
import { atUrl, type ServicePort, throughApiServer } from '../../tools/capture/prometheus-access.ts';
import { type FlagsOf, flag, option } from '../flags/options.ts';
import { addNamespace, isLabel, parseTime, refuseValue } from '../flags/values.ts';
import { EXIT, type ExitCode, interruptibly, type Streams, writeLines } from '../output/command.ts';
import { checkOutputFile, writeOutputFile } from '../output/output-folder.ts';

const DEFAULT_SPAN_MS = 15 * 60_000;

export const EXAMPLES = `
It only reads, and never asks for a Secret.

Examples:
  weighbridge capture --context prod | weighbridge inspect -
  weighbridge capture --context prod --namespace llm --anonymize --out dump.json
  weighbridge capture --context prod --prometheus-service monitoring/prometheus:9090 --watch 30m --out dump.json`;

function servicePort(text: string): ServicePort {
  const [, namespace = '', name = '', port = ''] = /^(.*)\/(.*):(.*)$/.exec(text) ?? [];
  if ([namespace, name, port].every(isLabel)) return { namespace, name, port };
  return refuseValue('Write NAMESPACE/NAME:PORT, such as monitoring/prometheus:9090.');
}

export const OPTIONS = {
  context: option('<name>', 'the kubeconfig context to read; the current one is never used (required)').required(),
  namespace: option('<name>', 'read only this namespace (repeatable)', addNamespace),
  out: option('<file>', 'write the dump to this file instead of printing it'),
  force: flag('overwrite the --out file'),
  anonymize: flag('replace names and addresses, and keep only the fields that affect weights'),
  prometheus: option('<url>', 'add recent metrics from this Prometheus').notWith('prometheusService'),
  prometheusService: option('<namespace/name:port>', "the same, through the API server's proxy", servicePort),
  span: option('<duration>', 'how far back the metrics go (default: 15m)', parseTime),
  watch: option('<duration>', 'also record weight changes for this long; Ctrl-C saves and stops', parseTime),
};
type Flags = FlagsOf<typeof OPTIONS>;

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
  const save = out === undefined ? undefined : (items: readonly KubeObject[]) => writeOutputFile(out, kubeList(items));
  let watching: AbortSignal | undefined;
  const watch = (durationMs: number) =>
    interruptibly(({ signal }) => {
      watching = signal;
      stderr.write(`Watching the weights for ${formatDuration(durationMs)}. Ctrl-C keeps what has been seen.\n`);
      return watchWeights(api, options, { durationMs, signal, save });
    });
  const { items, notes } = await (flags.watch === undefined ? capture(api, options) : watch(flags.watch));

  writeLines(stderr, notes, 'note: ');
  save?.(items);
  if (save) writeLines(stdout, [`Wrote ${out}. weighbridge inspect explains it.`]);
  else for (const piece of kubeList(items)) stdout.write(piece);
  watching?.throwIfAborted();
  return EXIT.success;
}
