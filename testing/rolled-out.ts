import { controllerOf, PodNumbers } from '../harness/model/controllers.ts';

/** The sizes of the old and the new set each time that a rollout waits, when new pods become ready one at a time. */
export async function rolloutSteps(replicas, strategy) {
  const [old, next] = [{ name: 'llama', pods: replicas }, { name: 'llama' }];
  const create = (place) => ({
    place,
    isReady: place.backend === old,
    isAvailable: place.backend === old,
    delete() {},
  });
  const sizes = () =>
    [old, next].map((template) => deployment.pods.filter(({ place }) => place.backend === template).length);
  const settle = () => {
    for (let before = ''; before !== String(sizes()); deployment.step()) before = String(sizes());
  };
  const deployment = controllerOf(old, { create, settle }, new PodNumbers());
  deployment.start();
  await deployment.rollOut(next, strategy);
  const steps = [];
  for (;;) {
    steps.push(sizes());
    const starting = deployment.pods.find(({ isReady }) => !isReady);
    if (!starting) return steps;
    Object.assign(starting, { isReady: true, isAvailable: true });
    settle();
  }
}
