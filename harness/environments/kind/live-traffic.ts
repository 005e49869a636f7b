import { type Agent, type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { CompletionStream, streamedRequest } from '../../../mocks/http/completion-client.ts';
import { POD_HEADER } from '../../../mocks/http/protocol.ts';
import type { Policy } from '../../../mocks/ingress/settings.ts';
import { tokensOfPrefix } from '../../../mocks/server/prefix.ts';
import type { Cancel, Clock } from '../../../platform/clock.ts';
import { timeoutOfRule } from '../../../platform/routes.ts';
import { type Channel, type Client, pinnedRequests, type Request, Traffic } from '../../behaviour/load/traffic.ts';
import { LatencyHistogram } from '../../model/latency-histogram.ts';
import type { Recording } from '../../model/recording.ts';
import type { Outcome } from '../../model/tally.ts';
import type { KindIngress } from './kind-ingress.ts';
import type { KindPods } from './kind-pods.ts';
import type { Endpoint, Site } from './site.ts';

interface HttpTransport {
  /** Where the next request goes. Undefined when there is no such pod. */
  next(): Endpoint | undefined;
  /** Holds one connection. */
  agentFor(endpoint: Endpoint): Agent;
  /** Set on an L4Route, where the ingress refuses by closing the connection. */
  readonly pinnedRequests: number | undefined;
  timeoutMs(): number | undefined;
  nowMs(): number;
  /** Called after a request has ended, which may have made another one due. */
  ended(): void;
}

interface Connection {
  readonly agent: Agent;
  readonly idle: Connection[];
  requests: number;
}

interface Attempt {
  readonly connection: Connection;
  readonly outgoing: ClientRequest;
  readonly stream: CompletionStream;
}

/** Over all loads, since a prompt must differ from every other past its prefix. */
let promptsSent = 0;

/** Carries one load's requests as streaming completions over real HTTP. */
class HttpChannel implements Channel {
  private readonly attempts = new Map<Request, Attempt>();
  private readonly idleByAddress = new Map<string, Connection[]>();

  constructor(
    private readonly client: Client,
    private readonly transport: HttpTransport,
  ) {}

  get timeoutMs(): number | undefined {
    return this.transport.timeoutMs();
  }

  send(request: Request, nowMs: number): void {
    const endpoint = this.transport.next();
    if (!endpoint) {
      this.client.ended(request, 'failed', nowMs);
      return;
    }
    const address = `${endpoint.address}:${endpoint.port}`;
    const idle = this.idleByAddress.get(address) ?? [];
    this.idleByAddress.set(address, idle);
    const connection = idle.shift() ?? { agent: this.transport.agentFor(endpoint), idle, requests: 0 };
    connection.requests++;

    const headers = { 'content-type': 'application/json' };
    const outgoing = httpRequest({ agent: connection.agent, method: 'POST', path: '/v1/completions', headers });
    const attempt = { connection, outgoing, stream: new CompletionStream() };
    this.attempts.set(request, attempt);
    const end = (outcome: Outcome) => {
      if (this.attempts.get(request) !== attempt) return;
      this.abort(request, outcome, this.transport.nowMs());
      this.transport.ended();
    };
    let isAnswered = false;
    outgoing.on('response', (answer) => {
      isAnswered = true;
      this.receive(request, attempt, answer, end);
    });
    outgoing.on('error', () =>
      end(this.transport.pinnedRequests && !isAnswered && !outgoing.reusedSocket ? 'rejected' : 'failed'),
    );
    outgoing.end(
      streamedRequest(
        tokensOfPrefix(request.promptTokens, request.prefix ?? [], ++promptsSent),
        request,
        this.client.load.model,
      ),
    );
  }

  abort(request: Request, outcome: Outcome, nowMs: number): void {
    const { connection, outgoing, stream } = this.attempts.get(request) as Attempt;
    this.attempts.delete(request);
    const isReusable = outcome === 'completed' || (outcome === 'rejected' && !this.transport.pinnedRequests);
    if (isReusable && connection.requests < (this.transport.pinnedRequests ?? Infinity))
      connection.idle.push(connection);
    else {
      outgoing.destroy();
      connection.agent.destroy();
    }
    request.cachedTokens = stream.cachedTokens;
    this.client.ended(request, outcome, nowMs, stream.firstTokenMs, stream.tokens);
  }

  close(nowMs: number): void {
    for (const request of this.attempts.keys()) this.abort(request, 'unfinished', nowMs);
    for (const idle of this.idleByAddress.values()) for (const { agent } of idle) agent.destroy();
  }

  private receive(request: Request, attempt: Attempt, answer: IncomingMessage, end: (outcome: Outcome) => void): void {
    const pod = answer.headers[POD_HEADER];
    if (typeof pod === 'string') {
      const name = pod.replace(/\.r\d+$/, '');
      this.client.admitted(request, name);
      if (answer.statusCode === 404) this.client.wrongModel(name, this.transport.nowMs());
    }
    if (answer.statusCode === 400) this.client.tooLong(request, this.transport.nowMs());

    attempt.stream.follow(answer, this.transport.nowMs);
    answer.on('error', () => end('failed'));
    answer.on('end', () => {
      if (answer.statusCode === 429) end('rejected');
      else end(attempt.stream.tokens === request.outputTokens ? 'completed' : 'failed');
    });
  }
}

/** Bounds the work between two turns of the event loop, so that answers are still read under a backlog. */
const STEPS_A_TURN = 200;

interface Surroundings {
  readonly site: Site;
  readonly ingress: KindIngress;
  readonly pods: KindPods;
  readonly policy: Policy;
  readonly seed: number;
  /** Follows the events of each moment. */
  readonly afterEvents: Clock;
}

/** Drives a scenario's load by the real clock. */
export class LiveTraffic {
  /** How late each request left. */
  readonly lateness = new LatencyHistogram();
  private readonly traffic: Traffic;
  private cancel: Cancel = () => {};
  private wakesAtMs = Infinity;

  constructor(
    recording: Recording,
    private readonly clock: Clock,
    private readonly surroundings: Surroundings,
  ) {
    const { site, policy, seed } = surroundings;
    const connect = (client: Client) =>
      new HttpChannel(client, {
        next: this.destinationsOf(client),
        agentFor: (endpoint) => site.agentFor(endpoint),
        pinnedRequests: pinnedRequests(client.load, policy),
        timeoutMs: () => this.timeoutOf(client),
        nowMs: () => clock.nowMs(),
        ended: () => this.schedule(),
      });
    this.traffic = new Traffic(recording, seed, connect);
    this.traffic.followRoutes(surroundings.afterEvents);
    this.schedule();
  }

  get openRequests(): number {
    return this.traffic.openRequests;
  }

  close(): void {
    this.cancel();
    this.traffic.close(this.clock.nowMs());
  }

  private schedule(): void {
    if (this.traffic.nextMs >= this.wakesAtMs) return;
    this.cancel();
    this.wakesAtMs = this.traffic.nextMs;
    this.cancel = this.clock.at(this.wakesAtMs, () => {
      for (let steps = 0; steps < STEPS_A_TURN && this.traffic.nextMs <= this.clock.nowMs(); steps++) {
        this.lateness.add(this.clock.nowMs() - this.traffic.nextMs);
        this.traffic.step();
      }
      this.wakesAtMs = Infinity;
      this.schedule();
    });
  }

  /** The client hangs up at the route's time-out, which a pod cannot tell from the ingress doing so. */
  private timeoutOf({ target }: Client): number | undefined {
    if (!('route' in target)) return undefined;
    const { watched, names } = this.surroundings.site;
    const { kind, namespace, name } = names.realRoute(target.route);
    const route = watched.get(kind, namespace, name);
    return route && timeoutOfRule(route, target.rule);
  }

  private destinationsOf(client: Client): () => Endpoint | undefined {
    const { ingress, pods } = this.surroundings;
    const { target } = client;
    if ('pod' in target) return () => pods.byName.get(target.pod);
    if (!('backend' in target)) return () => ingress.endpointFor(client.target);
    let turn = 0;
    return () => {
      const ready = [...pods.byName.values()].filter(
        ({ place, isReady }) => isReady && place.backend.names.includes(target.backend),
      );
      return ready[turn++ % ready.length];
    };
  }
}
