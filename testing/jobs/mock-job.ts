import { HttpResponse } from 'msw';
import { PART_PREFIX, seal, unpack } from '../../harness/parallel/jobs/protocol.ts';
import { answer, failure } from '../../platform/kube/testing/mock-api-server.ts';

const CORE = '/api/v1/namespaces/team';
const JOBS = '/apis/batch/v1/namespaces/team/jobs';
const resources = (...list) =>
  answer({ resources: list.map(([kind, name, namespaced = true]) => ({ kind, name, namespaced })) });

export const ROUTES = { createJob: `POST ${JOBS}`, createSecret: `POST ${CORE}/secrets`, pods: `GET ${CORE}/pods` };

export const podOf = (name, index, status) => ({
  metadata: { name, annotations: { 'batch.kubernetes.io/job-completion-index': String(index) } },
  status,
});
export const inState = (state) => ({ containerStatuses: [{ name: 'shard', state }] });
export const DONE = inState({ terminated: { exitCode: 0, reason: 'Completed' } });
export const RUNNING = inState({ running: {} });

/** A cluster with the namespace `team`. Each look at the Job finds the next of `scenes`, and then the last for ever. */
export function mockJob(server, { scenes, denied = [], warnings = [], outcomeOf, editLog = (log) => log }) {
  const stored = new Map();
  let looks = 0;
  const scene = () => scenes[Math.min(looks, scenes.length) - 1] ?? {};
  const store = (path, object) => {
    stored.set(path, object);
    server.on(`DELETE ${path}`, () => HttpResponse.json({ deleted: stored.delete(path) }));
    return HttpResponse.json({ ...object, metadata: { ...object.metadata, uid: 'the-uid' } }, { status: 201 });
  };
  const payload = () => {
    const jobName = server.seen(ROUTES.createJob).at(-1).body.metadata.name;
    const secrets = server.seen(ROUTES.createSecret).filter(({ body }) => body.metadata.name.startsWith(jobName));
    const data = secrets.flatMap(({ body }) => Object.entries(body.data));
    const parts = data.filter(([key]) => key.startsWith(PART_PREFIX));
    return unpack(Buffer.concat(parts.map(([, text]) => Buffer.from(text, 'base64'))));
  };

  server.on('GET /api/v1', resources(['Pod', 'pods'], ['Secret', 'secrets']));
  server.on('GET /apis/batch/v1', resources(['Job', 'jobs']));
  server.on(
    'GET /apis/authorization.k8s.io/v1',
    resources(['SelfSubjectAccessReview', 'selfsubjectaccessreviews', false]),
  );
  server.on('POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews', ({ body }) => {
    const { verb, resource } = body.spec.resourceAttributes;
    return HttpResponse.json({ status: { allowed: !denied.includes(`${verb} ${resource}`) } });
  });
  server.on(ROUTES.createJob, ({ body }) => {
    server.on(`GET ${JOBS}/${body.metadata.name}`, () => {
      looks++;
      return (scene().isDeleted ? failure(404, 'NotFound', 'not found') : answer({ ...body, status: scene().job }))();
    });
    return store(`${JOBS}/${body.metadata.name}`, body);
  });
  server.on(ROUTES.createSecret, ({ body }) => store(`${CORE}/secrets/${body.metadata.name}`, body));
  server.on(ROUTES.pods, () => HttpResponse.json({ items: stored.size > 0 ? (scene().pods ?? []) : [] }));
  server.on(`GET ${CORE}/events`, answer({ items: warnings }));
  for (const { metadata } of scenes.flatMap(({ pods = [] }) => pods)) {
    const index = Number(Object.values(metadata.annotations)[0]);
    server.on(`GET ${CORE}/pods/${metadata.name}/log`, () =>
      HttpResponse.text(editLog(seal(outcomeOf(index), payload().header.key, index))),
    );
  }
  return { stored, payload };
}
