import { dynamo, dynamoWorkerMetrics } from './dynamo.ts';
import { nim1 } from './nim-1.ts';
import { nim2 } from './nim-2.ts';
import type { ServerFacts, ServerFlavour, ServerMetric } from './server-flavour.ts';
import { sglang } from './sglang.ts';
import { vllm010, vllm011 } from './vllm-0.11.ts';
import { vllm014 } from './vllm-0.14.ts';
import { vllmV0 } from './vllm-v0.ts';

export type { ServerFlavour };

export const SERVER_FLAVOURS = {
  'vllm-v0': vllmV0,
  'vllm-0.10': vllm010,
  'vllm-0.11': vllm011,
  'vllm-0.14': vllm014,
  'nim-1': nim1,
  'nim-2': nim2,
  sglang,
  dynamo,
} satisfies Record<string, ServerFlavour>;

export type ServerFlavourName = keyof typeof SERVER_FLAVOURS;

/** These never move to a later release, so that a scenario keeps its meaning. */
const SERVER_ALIASES = { vllm: 'vllm-0.14', nim: 'nim-1' } as const satisfies Record<string, ServerFlavourName>;

/** Every name that a user may give a server. */
export const SERVER_NAMES = { ...SERVER_ALIASES, ...SERVER_FLAVOURS };

export type ServerName = keyof typeof SERVER_NAMES;

const { dynamo: _, ...modelServers } = SERVER_NAMES;

/** Those that run a model themselves. */
export const MODEL_SERVERS = modelServers;

/** Every family on a pod's page. */
export function metricsOfServer(server: ServerFlavourName, facts: ServerFacts): ServerMetric[] {
  const { metrics, latencyBounds } = SERVER_FLAVOURS[server];
  return [...metrics(facts), ...(facts.isDynamoWorker ? dynamoWorkerMetrics(facts, latencyBounds) : [])];
}

export function flavourNamed(name: ServerName): ServerFlavourName {
  const aliases: Readonly<Record<string, ServerFlavourName | undefined>> = SERVER_ALIASES;
  return aliases[name] ?? (name as ServerFlavourName);
}

/** The shortest name of the server that one of these images holds. */
export function serverInImages(images: readonly string[]): ServerName | undefined {
  const names = Object.keys(SERVER_NAMES) as ServerName[];
  const matches = names.flatMap((name) =>
    images.map((image) => ({
      name,
      length: SERVER_FLAVOURS[flavourNamed(name)].imagePattern.exec(image)?.[0].length ?? 0,
    })),
  );
  return matches.filter(({ length }) => length > 0).sort((a, b) => b.length - a.length)[0]?.name;
}

/** The one source with which an analyzer sees all of these servers. `NIM` also reads vLLM's metrics. */
export function metricsSourceFor(servers: readonly ServerName[]): ServerFlavour['source'] {
  return servers.every((server) => SERVER_FLAVOURS[flavourNamed(server)].source === 'vLLM') ? 'vLLM' : 'NIM';
}

/** Whether an analyzer with this source gets a server's metrics. */
export function isReadBy(source: ServerFlavour['source'], server: ServerName): boolean {
  return source === 'NIM' || SERVER_FLAVOURS[flavourNamed(server)].engine === 'vllm';
}
