import { randomBytes } from 'node:crypto';
import { HttpResponse } from 'msw';
import { beforeEach, expect, test, vi } from 'vitest';
import { KubeApi } from '../../../platform/kube/kube-api.ts';
import { configFor, failure, mockApiServer } from '../../../platform/kube/testing/mock-api-server.ts';
import { EnvironmentError } from '../../../platform/problems.ts';
import { DONE, inState, mockJob, podOf, ROUTES, RUNNING } from '../../../testing/jobs/mock-job.ts';
import * as bundle from './bundle.ts';
import { runJob } from './run-job.ts';

const server = mockApiServer();
const SETTINGS = { namespace: 'team', image: 'node', cores: 1, memory: '1Gi', startTimeoutMs: 1, deadlineMs: 60_000 };
const TRACE = randomBytes(2_500_000);
const BOTH_DONE = { pods: [podOf('a', 0, DONE), podOf('b', 1, DONE)] };

// Each Job would compress the whole installation.
beforeEach(() => void vi.spyOn(bundle, 'bundleFiles').mockReturnValue(new Map()));

function start(cluster, inputs = new Map()) {
  const outcomeOf = (index) => ({
    header: { exitCode: index },
    files: new Map([['result', TRACE.subarray(0, 20_000)]]),
  });
  const seen = { ...mockJob(server, { outcomeOf, ...cluster }), phases: [], received: [], warnings: [] };
  const controller = new AbortController();
  const work = { commands: [['--var=password=hunter2'], ['b']], workingFolder: '/home/ada', folders: [], inputs };
  const ended = runJob(new KubeApi(configFor()), work, SETTINGS, {
    signal: controller.signal,
    phase: (text) => seen.phases.push(text),
    warn: (text) => seen.warnings.push(text),
    receive: ({ header, files }, index) => seen.received.push([index, header.exitCode, files.get('result').length]),
  });
  return { ...seen, controller, ended };
}

test('collects each shard once, through a killed pod, a queue and a failed check, and leaves nothing', async () => {
  const killed = podOf('a', 0, inState({ terminated: { exitCode: 137 } }));
  const queued = podOf('c', 0, { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] });
  const job = start({
    scenes: [
      { pods: [killed, podOf('b', 1, RUNNING), queued] },
      { pods: [killed, podOf('b', 1, DONE), podOf('c', 0, RUNNING)], job: { completedIndexes: '1' } },
      { pods: [killed, podOf('b', 1, DONE), podOf('c', 0, DONE)] },
    ],
  });
  await job.ended;
  expect(job.received).toEqual([
    [1, 1, 20_000],
    [0, 0, 20_000],
  ]);
  expect(job.phases).toContain('1 of 2 shards done, 1 running, 1 pod lost');
  expect(job.stored.size).toBe(0);
});

test.each([
  ['its container', () => HttpResponse.text('unable to retrieve container logs for containerd://5d2f')],
  ['the pod itself', failure(404, 'NotFound', 'pods "a" not found')],
])('a deleted pod that finished is waited out, when %s is gone', async (_, log) => {
  const leaving = podOf('a', 0, DONE);
  leaving.metadata.deletionTimestamp = '2026-01-01T00:00:00Z';
  const job = start({
    scenes: [{ pods: [leaving, podOf('b', 1, RUNNING)] }, { pods: [podOf('b', 1, DONE), podOf('c', 0, DONE)] }],
  });
  server.on(`${ROUTES.pods}/a/log`, log);
  await job.ended;
  expect(job.received.map(([index]) => index)).toEqual([1, 0]);
});

const SECOND_UNREAD = { job: { completedIndexes: '0-1' }, pods: [podOf('a', 0, DONE)] };
const ONLY_UNREAD = { job: { completedIndexes: '0' } };

test('a shard whose pod went unread runs again, alone in another Job', async () => {
  const job = start({ scenes: [SECOND_UNREAD, { pods: [podOf('c', 0, DONE)] }] });
  await job.ended;
  expect(job.received.map(([shard]) => shard)).toEqual([0, 1]);
  expect(job.payload().header.commands).toEqual([['b']]);
  expect(job.stored.size).toBe(0);
});

test('files and arguments travel only in Secrets that fit, and that the Job owns', async () => {
  vi.mocked(bundle.bundleFiles).mockRestore();
  const job = start({ scenes: [BOTH_DONE] }, new Map([['/data/trace.csv', TRACE]]));
  await job.ended;
  expect(job.payload().files.get('/data/trace.csv').equals(TRACE)).toBe(true);
  const [{ body }] = server.seen(ROUTES.createJob);
  expect(JSON.stringify(body)).not.toContain('hunter2');
  expect(body.spec).toMatchObject({ completionMode: 'Indexed', completions: 2, ttlSecondsAfterFinished: 3600 });
  expect(body.spec.template.spec.automountServiceAccountToken).toBe(false);
  for (const { body: secret } of server.seen(ROUTES.createSecret)) {
    expect(secret.metadata.ownerReferences).toMatchObject([{ name: body.metadata.name, uid: 'the-uid' }]);
    expect(Buffer.byteLength(Object.values(secret.data).join(''), 'base64')).toBeLessThan(2 ** 20);
  }
});

const waitingFor = (reason, message) => ({ pods: [podOf('a', 0, inState({ waiting: { reason, message } }))] });
const noRoom = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '1 Insufficient cpu.' };
const givenUp = {
  job: { conditions: [{ type: 'Failed', status: 'True', reason: 'MaxFailedIndexesExceeded' }] },
  pods: [podOf('b', 1, inState({ terminated: { exitCode: 137, reason: 'OOMKilled' } }))],
};
const overQuota = [{ reason: 'FailedCreate', message: 'exceeded quota: team' }];

test.for([
  ['ImagePullBackOff: Back-off pulling image', { scenes: [waitingFor('ImagePullBackOff', 'Back-off pulling image')] }],
  ['Unschedulable: 1 Insufficient cpu.', { scenes: [{ pods: [podOf('a', 0, { conditions: [noRoom] })] }] }],
  ['FailedCreate: exceeded quota: team', { scenes: [{}], warnings: overQuota }],
  ['MaxFailedIndexesExceeded; the last pod to fail was of shard 2: exit 137, OOMKilled', { scenes: [givenUp] }],
  ['someone deleted the Job', { scenes: [{ isDeleted: true }] }],
  ['shard 2 went before its result was read, 3 times', { scenes: [SECOND_UNREAD, ONLY_UNREAD] }],
  ['does not hold its whole result', { scenes: [BOTH_DONE], editLog: (log) => log.slice(log.indexOf('\n') + 1) }],
  ['you lack the right to delete jobs, list pods', { scenes: [BOTH_DONE], denied: ['delete jobs', 'list pods'] }],
])('ends with the cause, and cleans: %s', async ([cause, cluster]) => {
  const job = start(cluster);
  const error = await job.ended.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(EnvironmentError);
  expect(error.message).toContain(cause);
  expect(job.stored.size).toBe(0);
});

test('a refused Secret takes the Job with it', async () => {
  const job = start({ scenes: [BOTH_DONE] });
  server.on(ROUTES.createSecret, failure(403, 'Forbidden', 'exceeded quota: count/secrets'));
  await expect(job.ended).rejects.toThrow(new EnvironmentError('exceeded quota: count/secrets'));
  expect(server.seen(ROUTES.createJob)).toHaveLength(1);
  expect(job.stored.size).toBe(0);
});

test('an interruption cleans first, and a deletion that fails is reported', async () => {
  const job = start({ scenes: [{ pods: [podOf('a', 0, RUNNING)] }] });
  await server.request(ROUTES.pods);
  const [jobPath] = job.stored.keys();
  server.on(`DELETE ${jobPath}`, failure(401, 'Unauthorized', 'Unauthorized'));
  job.controller.abort(new Error('Ctrl-C'));
  await expect(job.ended).rejects.toThrow('Ctrl-C');
  await expect.poll(() => [...job.stored.keys()]).toEqual([jobPath]);
  expect(job.warnings).toEqual([expect.stringMatching(/the Job team\/weighbridge-\w+ may be left .*Unauthorized/)]);
});
