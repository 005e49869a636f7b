import { Deployment } from '../harness/model/deployment.ts';

/** The sizes of the old and the new set each time that a rollout waits, when new pods become ready one at a time. */
export async function rolloutSteps(replicas, strategy) {
  const [old, next] = [{ name: 'llama' }, { name: 'llama' }];
  const ready = new Set();
  const deployment = new Deployment(old, { isReady: (place) => ready.has(place), create() {}, remove() {} });
  await deployment.scale(replicas);
  for (const place of deployment.places) ready.add(place);
  await deployment.rollOut(next, strategy);
  const steps = [];
  for (;;) {
    steps.push([old, next].map((template) => deployment.places.filter(({ backend }) => backend === template).length));
    const starting = deployment.places.find((place) => !ready.has(place));
    if (!starting) return steps;
    ready.add(starting);
    await deployment.advance();
  }
}
