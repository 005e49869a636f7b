import { once } from 'node:events';
import { Argument, type Command } from 'commander';
import {
  flavourNamed,
  MODEL_SERVERS,
  SERVER_FLAVOURS,
  type ServerFlavourName,
} from '../../../mocks/exporters/servers/flavours.ts';
import { PORTS } from '../../../mocks/http/protocol.ts';
import type { Listening } from '../../../mocks/http/sockets.ts';
import { LOOPBACK, serveStandaloneDcgm, serveStandaloneModel } from '../../../mocks/http/standalone.ts';
import { GPUS } from '../../../mocks/server/gpus.ts';
import { MODELS, type ModelSpec, PRECISIONS } from '../../../mocks/server/models.ts';
import { formatDuration, parseDuration } from '../../../platform/duration.ts';
import { UsageError } from '../../../platform/problems.ts';
import { countOf, listOf, shown, unknownWord } from '../../../platform/wording.ts';
import { aligned } from '../../../reports/blocks/terminal.ts';
import { LIMITS } from '../../model/limits.ts';
import { choice, type FlagsOf, flag, option } from '../flags/options.ts';
import { collect, LAST_PORT, namesIn, parsePort, profileFromFlags, wholeNumber } from '../flags/values.ts';
import { EXIT, type ExitCode, interruptibly, type Streams, writeLines } from '../output/command.ts';

const SERVERS = { ...MODEL_SERVERS, dcgm: undefined };
const MIN_INTERVAL_MS = 100;

export const EXAMPLES = `
Examples:
  weighbridge mock vllm
  weighbridge mock nim --port 8001 --model llama-3.1-70b --gpus-per-pod 4
  weighbridge mock dcgm --follow http://127.0.0.1:8000 --interval 5s`;

interface RunningMock extends Listening {
  readonly title: string;
  /** By what each is for. */
  readonly paths: Readonly<Record<string, string>>;
}

export const USAGE = '[options] <server>';
export const ARGUMENT = new Argument('[server]', namesIn(SERVERS).join(', '));

export const OPTIONS = {
  port: option(
    '<number>',
    `the port; 0 picks a free one (default: ${PORTS.model}, or ${PORTS.dcgm} for dcgm)`,
    parsePort,
  ),
  model: option('<name>', 'a built-in model').default('llama-3.1-8b'),
  gpu: option('<name>', `the GPU: ${namesIn(GPUS).join(', ')}`).default('h100'),
  gpusPerPod: option('<count>', 'how many GPUs it has', wholeNumber(1, LIMITS.gpusPerPod)).default(1),
  precision: option('<name>', `the model's precision: ${PRECISIONS.join(', ')} (default: as published)`),
  follow: option('<url>', 'for dcgm, show the GPUs of this mock server (repeatable)', collect),
  interval: option('<duration>', 'for dcgm, the sampling interval').default('30s'),
  names: choice('<set>', "for dcgm, which release's metric names to use", ['classic', '4.9']).default('classic'),
  clockEvents: flag('for dcgm, also serve the reasons for a low clock'),
};
type Flags = FlagsOf<typeof OPTIONS>;

export async function execute(command: Command, { stdout }: Streams): Promise<ExitCode> {
  const [name] = command.args;
  if (name === undefined) throw new UsageError(`name a server: ${listOf(Object.keys(SERVERS))}`);
  const server = name as keyof typeof SERVERS;
  if (!Object.hasOwn(SERVERS, name)) throw new UsageError(unknownWord('server', name, Object.keys(SERVERS)));
  const flags = command.opts<Flags>();
  const isDcgm = server === 'dcgm';
  const unsuited = isDcgm ? ['--model', '--precision'] : ['--follow', '--interval', '--names', '--clock-events'];
  refuseFlags(command, unsuited, server);
  if (flags.follow) refuseFlags(command, ['--gpu', '--gpus-per-pod'], '--follow, which takes that from the server');
  const port = flags.port ?? (isDcgm ? PORTS.dcgm : PORTS.model);
  const mock = await (isDcgm ? startDcgm(flags, port) : startModel(flavourNamed(server), flags, port));

  const urls = aligned(
    Object.entries(mock.paths).map(([use, path]) => [`  ${use}`, `http://${LOOPBACK}:${mock.port}${path}`]),
  );
  await interruptibly(async ({ signal }) => {
    writeLines(stdout, [mock.title, ...urls, 'Ctrl-C stops it.']);
    await once(signal, 'abort');
    await mock.close();
  });
  return EXIT.success;
}

async function startModel(server: ServerFlavourName, flags: Flags, port: number): Promise<RunningMock> {
  const { engine, defaults, metricsPath } = SERVER_FLAVOURS[server];
  const { gpusPerPod } = flags;
  const gpu = readName('GPU', flags.gpu, namesIn(GPUS));
  const model: ModelSpec = MODELS[readName('model', flags.model, namesIn(MODELS))];
  const precision = readName('precision', flags.precision ?? model.precision ?? 'bf16', PRECISIONS);
  const profile = profileFromFlags({ engine, gpu: GPUS[gpu], model, gpusPerPod, precision, ...defaults });
  const spec = { name: server, server, modelName: model.servedName, profile };
  return {
    ...(await serveStandaloneModel(spec, { gpu, gpusPerPod }, port)),
    title: `Mock ${server}: ${model.servedName} in ${precision} on ${gpusPerPod} x ${GPUS[gpu].productName}`,
    paths: { 'OpenAI API': '/v1', Metrics: metricsPath, Health: '/health' },
  };
}

async function startDcgm(flags: Flags, port: number): Promise<RunningMock> {
  const { gpusPerPod } = flags;
  const gpu = readName('GPU', flags.gpu, namesIn(GPUS));
  const intervalMs = parseDuration(flags.interval) ?? 0;
  if (intervalMs < MIN_INTERVAL_MS) {
    throw new UsageError(`--interval needs a duration of ${MIN_INTERVAL_MS}ms or more, got ${shown(flags.interval)}`);
  }
  const followedPorts = [...new Set(flags.follow?.map(readFollowedPort))];
  const freeGpus = flags.follow ? [] : Array.from({ length: gpusPerPod }, () => GPUS[gpu]);
  const gpus = flags.follow
    ? `the GPUs of ${countOf(followedPorts.length, 'server')}`
    : `${gpusPerPod} x ${GPUS[gpu].productName}, idle`;
  const options = { intervalMs, freeGpus, followedPorts, names: flags.names, clockEvents: flags.clockEvents };
  return {
    ...(await serveStandaloneDcgm(options, port)),
    title: `Mock dcgm: ${gpus}, sampled every ${formatDuration(intervalMs)}`,
    paths: { Metrics: '/metrics', Health: '/health' },
  };
}

function refuseFlags(command: Command, names: readonly string[], other: string): void {
  const given = command.options.find(
    (option) => names.includes(option.long ?? '') && command.getOptionValueSource(option.attributeName()) === 'cli',
  );
  if (given) throw new UsageError(`${given.long} cannot go with ${other}`);
}

function readName<Name extends string>(noun: string, name: string, known: readonly Name[]): Name {
  if (known.includes(name as Name)) return name as Name;
  // A near name is usually another product, not a slip, so none is suggested.
  throw new UsageError(`unknown ${noun} ${shown(name)}; the built-in ones are ${listOf(known, 'and')}`);
}

function readFollowedPort(url: string): number {
  const port = Number(/^http:\/\/(?:127\.0\.0\.1|localhost):(\d+)(?:\/|$)/.exec(url)?.[1]);
  if (port >= 1 && port <= LAST_PORT) return port;
  throw new UsageError(
    `--follow needs the URL of a mock, such as http://${LOOPBACK}:${PORTS.model}, got ${shown(url)}`,
  );
}
