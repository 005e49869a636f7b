import { expect, test } from 'vitest';
import { fullImageName } from './images.ts';

test.each([
  ['node', 'docker.io/library/node:latest'],
  ['docker.io/node:22', 'docker.io/library/node:22'],
  ['prom/prometheus:v3.5.0', 'docker.io/prom/prometheus:v3.5.0'],
  ['localhost:5000/analyzer', 'localhost:5000/analyzer:latest'],
  ['images.example/team/analyzer:2', 'images.example/team/analyzer:2'],
])('%s is %s in the node', (name, full) => {
  expect(fullImageName(name)).toBe(full);
});
