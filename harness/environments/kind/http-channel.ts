import { type Agent, type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { CompletionStream, streamedRequest } from '../../../mocks/http/completion-stream.ts';
import { POD_HEADER } from '../../../mocks/http/protocol.ts';
import { tokensOfPrefix } from '../../../mocks/server/prefix.ts';
import type { Channel, Client } from '../../behaviour/load/client.ts';
import type { Request } from '../../model/request.ts';
import type { Outcome } from '../../model/tally.ts';
import type { Endpoint } from './site.ts';

export interface HttpTransport {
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
export class HttpChannel implements Channel {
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
