import { type Agent, type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { CompletionStream, streamedRequest } from '../../../mocks/http/completion-client.ts';
import { POD_HEADER } from '../../../mocks/http/protocol.ts';
import type { Policy } from '../../../mocks/ingress/settings.ts';
import { tokensOfPrefix } from '../../../mocks/server/prefix.ts';
import type { Cancel, Clock } from '../../../platform/clock.ts';
import { getOrAdd } from '../../../platform/grouping.ts';
import { timeoutOfRule } from '../../../platform/routes.ts';
import { type Channel, type Client, pinnedRequests, type Request, Traffic } from '../../behaviour/load/traffic.ts';
import { LatencyHistogram } from '../../model/latency-histogram.ts';
import type { Outcome } from '../../model/tally.ts';
import type { KindIngress } from './kind-ingress.ts';
import type { KindPods } from './kind-pods.ts';
import { scenarioPod } from './names.ts';
import type { Endpoint, Site } from './site.ts';

interface Surroundings {
  readonly site: Site;
  readonly ingress: KindIngress;
  readonly pods: KindPods;
  readonly policy: Policy;
  readonly clock: Clock;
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
  /** Set on an L4Route, where the ingress refuses by closing the connection. */
  private readonly pinnedRequests: number | undefined;
  private turn = 0;

  constructor(
    private readonly client: Client,
    private readonly surroundings: Surroundings,
    /** Called after a request has ended, which may have made another one due. */
    private readonly ended: () => void,
  ) {
    this.pinnedRequests = pinnedRequests(client.load, surroundings.policy);
  }

  /** The client hangs up at the route's time-out, which a pod cannot tell from the ingress doing so. */
  get timeoutMs(): number | undefined {
    const { target } = this.client;
    if (!('route' in target)) return undefined;
    const { watched, names } = this.surroundings.site;
    const { kind, namespace, name } = names.realRoute(target.route);
    const route = watched.get(kind, namespace, name);
    return route && timeoutOfRule(route, target.rule);
  }

  send(request: Request, nowMs: number): void {
    const { site, clock } = this.surroundings;
    const endpoint = this.nextEndpoint();
    if (!endpoint) {
      this.client.ended(request, 'failed', nowMs);
      return;
    }
    const address = `${endpoint.address}:${endpoint.port}`;
    const idle = getOrAdd(this.idleByAddress, address, () => []);
    const connection = idle.shift() ?? { agent: site.agentFor(endpoint), idle, requests: 0 };
    connection.requests++;

    const headers = { 'content-type': 'application/json' };
    const outgoing = httpRequest({ agent: connection.agent, method: 'POST', path: '/v1/completions', headers });
    const attempt = { connection, outgoing, stream: new CompletionStream() };
    this.attempts.set(request, attempt);
    const end = (outcome: Outcome) => {
      if (this.attempts.get(request) !== attempt) return;
      this.abort(request, outcome, clock.nowMs());
      this.ended();
    };
    let isAnswered = false;
    outgoing.on('response', (answer) => {
      isAnswered = true;
      this.receive(request, attempt, answer, end);
    });
    outgoing.on('error', () =>
      end(this.pinnedRequests && !isAnswered && !outgoing.reusedSocket ? 'rejected' : 'failed'),
    );
    const prompt = tokensOfPrefix(request.promptTokens, request.prefix ?? [], ++promptsSent);
    outgoing.end(streamedRequest(prompt, request, this.client.load.model));
  }

  abort(request: Request, outcome: Outcome, nowMs: number): void {
    const { connection, outgoing, stream } = this.attempts.get(request) as Attempt;
    this.attempts.delete(request);
    const isReusable = outcome === 'completed' || (outcome === 'rejected' && !this.pinnedRequests);
    if (isReusable && connection.requests < (this.pinnedRequests ?? Infinity)) connection.idle.push(connection);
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

  /** Undefined when there is no such pod. */
  private nextEndpoint(): Endpoint | undefined {
    const { ingress, pods } = this.surroundings;
    const { target } = this.client;
    if ('pod' in target) return pods.byName.get(target.pod);
    if (!('backend' in target)) return ingress.endpointFor(target);
    const ready = [...pods.byName.values()].filter(
      ({ place, isReady }) => isReady && place.backend.names.includes(target.backend),
    );
    return ready[this.turn++ % ready.length];
  }

  private receive(request: Request, attempt: Attempt, answer: IncomingMessage, end: (outcome: Outcome) => void): void {
    const { clock } = this.surroundings;
    const pod = answer.headers[POD_HEADER];
    if (typeof pod === 'string') {
      this.client.admitted(request, scenarioPod(pod));
      if (answer.statusCode === 404) this.client.wrongModel(scenarioPod(pod), clock.nowMs());
    }
    if (answer.statusCode === 400) this.client.tooLong(request, clock.nowMs());

    attempt.stream.follow(answer, clock.nowMs);
    answer.on('error', () => end('failed'));
    answer.on('end', () => {
      if (answer.statusCode === 429) end('rejected');
      else end(attempt.stream.tokens === request.outputTokens ? 'completed' : 'failed');
    });
  }
}

/** Bounds the work between two turns of the event loop, so that answers are still read under a backlog. */
const STEPS_A_TURN = 200;

/** Drives a scenario's load by the real clock. */
export class LiveTraffic extends Traffic {
  /** How late each request left. */
  readonly lateness = new LatencyHistogram();
  private readonly clock: Clock;
  private cancel: Cancel = () => {};
  private wakesAtMs = Infinity;

  constructor(surroundings: Surroundings, seed: number) {
    super(surroundings.site.recording, seed, (client) => new HttpChannel(client, surroundings, () => this.schedule()));
    this.clock = surroundings.clock;
    this.schedule();
  }

  override close(nowMs: number): void {
    this.cancel();
    super.close(nowMs);
  }

  private schedule(): void {
    if (this.nextMs >= this.wakesAtMs) return;
    this.cancel();
    this.wakesAtMs = this.nextMs;
    this.cancel = this.clock.at(this.wakesAtMs, () => {
      for (let steps = 0; steps < STEPS_A_TURN && this.nextMs <= this.clock.nowMs(); steps++) {
        this.lateness.add(this.clock.nowMs() - this.nextMs);
        this.step();
      }
      this.wakesAtMs = Infinity;
      this.schedule();
    });
  }
}
