import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Registry } from 'prom-client';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';

export interface ListenAddress {
  /** Every address, when absent. */
  readonly host: string | undefined;
  readonly port: number;
}

/** Serves /healthz, /readyz and /metrics. Health ignores the API server, whose outage no restart would mend. */
export async function serveHealth(address: ListenAddress, isReady: () => boolean, registry: Registry): Promise<Server> {
  const server = createServer((request, response) => {
    const answer = (status: number, text: string, type = 'text/plain') =>
      response.writeHead(status, { 'Content-Type': type }).end(text);
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return answer(200, 'ok\n');
      case '/readyz':
        return isReady() ? answer(200, 'ok\n') : answer(503, 'not ready\n');
      case '/metrics':
        return registry.metrics().then(
          (page) => answer(200, page, registry.contentType),
          (error: unknown) => answer(500, `${messageOf(error)}\n`),
        );
      default:
        return answer(404, 'the paths are /healthz, /readyz and /metrics\n');
    }
  });
  await once(server.listen(address), 'listening').catch((error: unknown) => {
    throw new EnvironmentError(`cannot listen on port ${address.port}: ${messageOf(error)}`);
  });
  return server;
}
