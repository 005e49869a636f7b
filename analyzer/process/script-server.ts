import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { finished } from 'node:stream/promises';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import type { ScriptJob, ScriptRunner } from '../ports/script-runner.ts';
import { readJsonBody } from './json-body.ts';

/** Each is a Python process, within the container's one limit on memory. */
const MAX_SCRIPTS_AT_ONCE = 8;

/**
 * Runs each job that is POSTed to the socket, and answers with its ending. The status line leaves before the script
 * starts, so a client without one may safely ask again. It stops listening if it is idle when `shouldStop`.
 */
export async function serveScripts(socketPath: string, run: ScriptRunner, shouldStop: () => boolean): Promise<Server> {
  let running = 0;
  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== 'POST') return void response.end('ok\n');
    if (running >= MAX_SCRIPTS_AT_ONCE) return void response.writeHead(503).end();
    running += 1;
    try {
      const job = (await readJsonBody(request)) as ScriptJob;
      await new Promise((sent) => response.write('\n', sent));
      response.end(JSON.stringify({ ending: await run(job) }));
    } catch (error) {
      response.end(JSON.stringify({ error: messageOf(error) }));
    } finally {
      // Closing would cut off an answer that is still on its way.
      await finished(response).catch(() => {});
      running -= 1;
      if (running === 0 && shouldStop()) server.close();
    }
  }
  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(socketPath), 'listening').catch((error: unknown) => {
    throw new EnvironmentError(`cannot listen on ${socketPath}: ${messageOf(error)}`);
  });
  return server;
}
