import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { listen } from '../sockets.ts';

/** Keeps each connection, and once the client has said everything, answers with its own address and those bytes. */
export async function startEcho(host, port = 0) {
  const connections = [];
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const chunks = [];
    connections.push({ socket, chunks, outcome: outcomeOf(socket) });
    socket.on('data', (chunk) => chunks.push(chunk)).on('end', () => socket.end(`${host} ${Buffer.concat(chunks)}`));
  });
  const listening = await listen(server, { host, port });
  onTestFinished(listening.close);
  return { ...listening, connections };
}

/** All that a socket received, and the code of the error that closed it. */
export function outcomeOf(socket) {
  const outcome = { text: '', code: undefined };
  socket.on('data', (chunk) => (outcome.text += chunk)).on('error', (error) => (outcome.code = error.code));
  return new Promise((resolve) => socket.once('close', () => resolve(outcome)));
}
