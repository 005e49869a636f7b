import { KubeConfig } from '@kubernetes/client-node';
import { HttpResponse, http } from 'msw';
import { setupServer } from 'msw/node';
import { afterAll, beforeAll, beforeEach, vi } from 'vitest';
import { steadyNowMs } from '../../real-clock.ts';

const SERVER = 'https://127.0.0.1:1';

export function configFor(server = SERVER) {
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ name: 'test', server, skipTLSVerify: true }, { name: 'test', token: 'test-token' });
  return config;
}

export const statusOf = (code, reason, message) => ({
  kind: 'Status',
  apiVersion: 'v1',
  metadata: {},
  status: 'Failure',
  message,
  reason,
  code,
});

export const failure = (code, reason, message) => () =>
  HttpResponse.json(statusOf(code, reason, message), { status: code });
export const answer = (body) => () => HttpResponse.json(body);
export const never = () => new Promise(() => {});
/** The throttle answers in plain text. */
export const throttled = (seconds) => () =>
  HttpResponse.text('Too many requests, please try again later.\n', {
    status: 429,
    headers: { 'Retry-After': String(seconds) },
  });
export const conflict = failure(
  409,
  'Conflict',
  'Operation cannot be fulfilled on pods "a": the object has been modified; please apply your changes to the latest version and try again',
);

/** The items of a built-in kind carry no apiVersion or kind. */
export const page = (resourceVersion, objects, token?) =>
  answer({
    metadata: { resourceVersion, continue: token },
    items: objects.map(({ apiVersion, kind, ...item }) => item),
  });

export const pod = (name, resourceVersion?, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, namespace: 'default', uid: `uid-${name}`, resourceVersion, ...metadata },
});

const CORE_DISCOVERY = answer({
  kind: 'APIResourceList',
  groupVersion: 'v1',
  resources: [
    { name: 'events', namespaced: true, kind: 'Event' },
    { name: 'namespaces', namespaced: false, kind: 'Namespace' },
    { name: 'pods', namespaced: true, kind: 'Pod' },
    { name: 'pods/status', namespaced: true, kind: 'Pod' },
  ],
});

/** Intercepts every request of the test file. Routes read `GET /path`, or `WATCH /path` for a watch. */
export function mockApiServer() {
  const scripts = new Map();
  const requests = [];
  const server = setupServer(
    http.all(`${SERVER}/*`, async ({ request }) => {
      const url = new URL(request.url);
      const isWatch = url.searchParams.has('watch');
      const body = await request.text();
      const seen = {
        route: `${isWatch ? 'WATCH' : request.method} ${url.pathname}`,
        query: Object.fromEntries(url.searchParams),
        headers: Object.fromEntries(request.headers),
        body: body && JSON.parse(body),
        timeMs: steadyNowMs(),
      };
      requests.push(seen);
      const script = scripts.get(seen.route) ?? [isWatch ? openWatch : notServed];
      return (script.length > 1 ? script.shift() : script[0])(seen);
    }),
  );
  beforeAll(() => server.listen({ onUnhandledRequest: 'error' }));
  afterAll(() => server.close());
  beforeEach(() => {
    requests.length = 0;
    scripts.clear();
    scripts.set('GET /api/v1', [CORE_DISCOVERY]);
  });

  const seen = (route) => requests.filter((request) => request.route === route);
  return {
    requests,
    seen,
    /** Answers in turn, and repeats the last. */
    on: (route, ...answers) => void scripts.set(route, answers),
    /** The nth request to a route, from 1, once it has come. */
    request: (route, nth = 1) => vi.waitUntil(() => seen(route)[nth - 1], { timeout: 10_000, interval: 5 }),
  };
}

export const notServed = () => HttpResponse.text('404 page not found\n', { status: 404 });

/** Gives the recorded request the means to drive its stream. */
export function openWatch(seen) {
  const start = (stream) => {
    seen.write = (text) => stream.enqueue(new TextEncoder().encode(text));
    seen.send = (type, object) => seen.write(`${JSON.stringify({ type, object })}\n`);
    seen.end = () => stream.close();
    // msw holds back the headers until the first byte of the body.
    seen.write('\n');
  };
  return new HttpResponse(new ReadableStream({ start }), { headers: { 'Content-Type': 'application/json' } });
}
