import { expect, test } from 'vitest';
import { KubeError } from '../../platform/kube/kube-error.ts';
import { VirtualTime } from '../../platform/virtual-time.ts';
import { Election, Lease } from './election.ts';

function setUp() {
  const time = new VirtualTime();
  const store = { lease: undefined };
  const news = [];

  function stand(identity, skewMs = 0) {
    const clock = time.clock('analyzer');
    const candidate = { network: 'up', logged: [], mayWrite: undefined, election: undefined };
    const overNetwork =
      (call) =>
      async (...args) => {
        if (candidate.network === 'down') throw new KubeError(0, 'connection refused');
        return call(...args);
      };
    const write = overNetwork((lease) => {
      const version = store.lease?.metadata.resourceVersion;
      if (lease.metadata.resourceVersion !== version) throw new KubeError(409, 'conflict');
      store.lease = { ...lease, metadata: { ...lease.metadata, resourceVersion: String(Number(version ?? 0) + 1) } };
    });
    const api = { get: overNetwork(() => store.lease), create: write, replace: write };
    const clocks = { steadyNowMs: () => clock.nowMs(), wallNowMs: () => clock.nowMs() + skewMs };
    const note = (what) => news.push(`${identity} ${what} at ${clock.nowMs() / 1000}`);
    candidate.election = new Election({
      lease: new Lease({ api, namespace: 'default', identity, ...clocks }),
      clock,
      log: ({ code }) => candidate.logged.push(code),
      lead(mayWrite) {
        candidate.mayWrite = mayWrite;
        note('leads');
        return { stop: async () => note('stops') };
      },
    });
    return candidate;
  }
  return { stand, store, news, until: (seconds) => time.runUntil(seconds * 1000) };
}

test('one of two leads, and keeps the Lease however their clocks differ', async () => {
  const { stand, store, news, until } = setUp();
  const candidates = [stand('a'), stand('b', 3_600_000)];
  await until(120);
  expect(news).toEqual(['a leads at 0']);
  expect(candidates.map(({ election }) => [election.hasAttempted, election.isLeading])).toEqual([
    [true, true],
    [true, false],
  ]);
  expect(store.lease.spec).toEqual({
    holderIdentity: 'a',
    acquireTime: '1970-01-01T00:00:00.000000Z',
    renewTime: '1970-01-01T00:02:00.000000Z',
    leaseDurationSeconds: 15,
    leaseTransitions: 0,
  });
});

test('a leader that is stopped is succeeded at once, and a follower releases nothing', async () => {
  const { stand, news, until } = setUp();
  const [a, b] = [stand('a'), stand('b'), stand('c')];
  await until(2);
  await b.election.stop();
  await until(5);
  await a.election.stop();
  await until(6);
  expect(news).toEqual(['a leads at 0', 'a stops at 5', 'c leads at 6']);
});

test('a leader that cannot renew stops before another starts, and stands again', async () => {
  const { stand, news, until } = setUp();
  const [a, b] = [stand('a'), stand('b')];
  await until(4);
  a.network = 'down';
  await until(30);
  expect([news, a.mayWrite()]).toEqual([
    ['a leads at 0', 'a stops at 13', expect.stringMatching(/^b leads at (19|20)$/)],
    false,
  ]);
  expect(a.logged).toEqual(['StartedLeading', 'LeaseFailed', 'StoppedLeading']);
  a.network = 'up';
  await b.election.stop();
  await until(31);
  expect(news.at(-1)).toBe('a leads at 31');
});

test('a short outage costs no leadership', async () => {
  const { stand, news, until } = setUp();
  const a = stand('a');
  await until(1);
  a.network = 'down';
  await until(8);
  a.network = 'up';
  await until(60);
  expect(news).toEqual(['a leads at 0']);
});

test('a pod that was killed takes its own Lease back at once', async () => {
  const { stand, store, news, until } = setUp();
  const killed = stand('a');
  await until(4);
  killed.network = 'down';
  stand('a');
  await until(4);
  expect([news.at(-1), store.lease.spec.leaseTransitions]).toEqual(['a leads at 4', 0]);
});

test('a leader whose Lease was taken stops at its next renewal', async () => {
  const { stand, store, news, until } = setUp();
  stand('a');
  await until(1);
  store.lease = { ...store.lease, spec: { holderIdentity: 'other', leaseDurationSeconds: 60 } };
  await until(50);
  expect(news).toEqual(['a leads at 0', 'a stops at 3']);
});
