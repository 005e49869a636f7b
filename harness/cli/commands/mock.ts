import { once } from 'node:events';
import { type Command, Option } from 'commander';
import type { DcgmOptions } from '../../../mocks/exporters/dcgm-exporter.ts';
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
import { MODELS, type ModelSpec, PRECISIONS, type Precision } from '../../../mocks/server/models.ts';
import { formatDuration, parseDuration } from '../../../platform/duration.ts';
import { UsageError } from '../../../platform/problems.ts';
import { countOf, listOf, shown, unknownWord } from '../../../platform/wording.ts';
import { aligned } from '../../../reports/blocks/terminal.ts';
import { LIMITS } from '../../model/limits.ts';
import { profileFromFlags } from '../flags/hardware.ts';
import { collect } from '../flags/repeatable.ts';
import { EXIT, type ExitCode, type Streams } from '../output/command.ts';
import { abortOnSignals } from '../output/interruption.ts';

const SERVERS = { ...MODEL_SERVERS, dcgm: undefined };
const PRECISION_NAMES = Object.fromEntries(PRECISIONS.map((name) => [name, name]));
const LAST_PORT = 65_535;
const MIN_INTERVAL_MS = 100;

const EXAMPLES = `
Examples:
  weighbridge mock vllm
  weighbridge mock nim --port 8001 --model llama-3.1-70b --gpus-per-pod 4
  weighbridge mock dcgm --follow http://127.0.0.1:8000 --interval 5s`;

interface Flags {
  readonly port?: string;
  readonly model: string;
  readonly gpu: string;
  readonly gpusPerPod: string;
  readonly precision?: string;
  readonly follow?: readonly string[];
  readonly interval: string;
  readonly names: DcgmOptions['names'];
  readonly clockEvents?: boolean;
}

interface RunningMock extends Listening {
  readonly title: string;
  /** By what each is for. */
  readonly paths: Readonly<Record<string, string>>;
}

export function configure(command: Command): void {
  const namesOf = (table: object) => Object.keys(table).join(', ');
  command
    .usage('[options] <server>')
    .argument('[server]', namesOf(SERVERS))
    .option('--port <number>', `the port; 0 picks a free one (default: ${PORTS.model}, or ${PORTS.dcgm} for dcgm)`)
    .option('--model <name>', 'a built-in model', 'llama-3.1-8b')
    .option('--gpu <name>', `the GPU: ${namesOf(GPUS)}`, 'h100')
    .option('--gpus-per-pod <count>', 'how many GPUs it has', '1')
    .option('--precision <name>', `the model's precision: ${PRECISIONS.join(', ')} (default: as published)`)
    .option('--follow <url>', 'for dcgm, show the GPUs of this mock server (repeatable)', collect)
    .option('--interval <duration>', 'for dcgm, the sampling interval', '30s')
    .addOption(
      new Option('--names <set>', "for dcgm, which release's metric names to use")
        .choices(['classic', '4.9'])
        .default('classic'),
    )
    .option('--clock-events', 'for dcgm, also serve the reasons for a low clock')
    .addHelpText('after', EXAMPLES);
}

export async function execute(command: Command, { stdout }: Streams): Promise<ExitCode> {
  const [name] = command.args;
  if (name === undefined) throw new UsageError(`name a server: ${listOf(Object.keys(SERVERS))}`);
  const server = readName('server', name, SERVERS);
  const flags = command.opts<Flags>();
  const isDcgm = server === 'dcgm';
  refuseFlags(
    command,
    isDcgm ? ['--model', '--precision'] : ['--follow', '--interval', '--names', '--clock-events'],
    server,
  );
  if (flags.follow) refuseFlags(command, ['--gpu', '--gpus-per-pod'], '--follow, which takes that from the server');
  const port = readNumber('--port', flags.port ?? String(isDcgm ? PORTS.dcgm : PORTS.model), 0, LAST_PORT);
  const mock = await (isDcgm ? startDcgm(flags, port) : startModel(flavourNamed(server), flags, port));

  const stopping = new AbortController();
  const restoreSignals = abortOnSignals(stopping);
  const urls = aligned(
    Object.entries(mock.paths).map(([use, path]) => [`  ${use}`, `http://${LOOPBACK}:${mock.port}${path}`]),
  );
  stdout.write([mock.title, ...urls, 'Ctrl-C stops it.\n'].join('\n'));
  await once(stopping.signal, 'abort');
  await mock.close();
  restoreSignals();
  return EXIT.success;
}

async function startModel(server: ServerFlavourName, flags: Flags, port: number): Promise<RunningMock> {
  const { engine, defaults, metricsPath } = SERVER_FLAVOURS[server];
  const { gpu, gpusPerPod } = readGpus(flags);
  const model: ModelSpec = MODELS[readName('model', flags.model, MODELS)];
  const precision = readName('precision', flags.precision ?? model.precision ?? 'bf16', PRECISION_NAMES) as Precision;
  const profile = profileFromFlags({ engine, gpu: GPUS[gpu], model, gpusPerPod, precision, ...defaults });
  const spec = { name: server, server, modelName: model.servedName, profile };
  return {
    ...(await serveStandaloneModel(spec, { gpu, gpusPerPod }, port)),
    title: `Mock ${server}: ${model.servedName} in ${precision} on ${gpusPerPod} x ${GPUS[gpu].productName}`,
    paths: { 'OpenAI API': '/v1', Metrics: metricsPath, Health: '/health' },
  };
}

async function startDcgm(flags: Flags, port: number): Promise<RunningMock> {
  const { gpu, gpusPerPod } = readGpus(flags);
  const intervalMs = parseDuration(flags.interval) ?? 0;
  if (intervalMs < MIN_INTERVAL_MS) {
    throw new UsageError(`--interval needs a duration of ${MIN_INTERVAL_MS}ms or more, got ${shown(flags.interval)}`);
  }
  const followedPorts = [...new Set(flags.follow?.map(readFollowedPort))];
  const freeGpus = flags.follow ? [] : Array.from({ length: gpusPerPod }, () => GPUS[gpu]);
  const gpus = flags.follow
    ? `the GPUs of ${countOf(followedPorts.length, 'server')}`
    : `${gpusPerPod} x ${GPUS[gpu].productName}, idle`;
  return {
    ...(await serveStandaloneDcgm(
      { intervalMs, freeGpus, followedPorts, names: flags.names, clockEvents: flags.clockEvents },
      port,
    )),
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

function readGpus({ gpu, gpusPerPod }: Flags) {
  return {
    gpu: readName('GPU', gpu, GPUS),
    gpusPerPod: readNumber('--gpus-per-pod', gpusPerPod, 1, LIMITS.gpusPerPod),
  };
}

function readName<Table extends object>(noun: string, name: string, table: Table): keyof Table & string {
  if (Object.hasOwn(table, name)) return name as keyof Table & string;
  const known = Object.keys(table);
  // A near name is usually another product, not a slip, so none is suggested.
  throw new UsageError(
    noun === 'server'
      ? unknownWord(noun, name, known)
      : `unknown ${noun} ${shown(name)}; the built-in ones are ${listOf(known, 'and')}`,
  );
}

function readNumber(flag: string, text: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new UsageError(`${flag} needs a whole number from ${least} to ${most}, got ${shown(text)}`);
}

function readFollowedPort(url: string): number {
  const port = Number(/^http:\/\/(?:127\.0\.0\.1|localhost):(\d+)(?:\/|$)/.exec(url)?.[1]);
  if (port >= 1 && port <= LAST_PORT) return port;
  throw new UsageError(
    `--follow needs the URL of a mock, such as http://${LOOPBACK}:${PORTS.model}, got ${shown(url)}`,
  );
}
