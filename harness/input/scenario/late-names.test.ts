import { expect, test } from 'vitest';
import { runSketch, sketch } from '../../../testing/run-sketch.ts';

const files = {
  'late.yaml': {
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'HTTPRoute',
    metadata: { name: 'late' },
    spec: { rules: [{ backendRefs: [{ name: 'llama', port: 8000 }] }] },
  },
};
const bring = { at: '30s', until: '1m', do: 'apply', file: 'late.yaml' };
const grow = { at: '30s', do: 'scale', backend: 'llama', pods: 5 };
const weigh = (at, more = {}) => ({ at, do: 'set-weight', route: 'late', backend: 'llama', weight: 2, ...more });
const crash = (at) => ({ at, do: 'crash', pod: 'llama-4' });

test.each([
  [
    { events: [bring, weigh('10s')] },
    /events\[1\].route: route late does not exist at 10s; the apply .* at 30s until 1m$/,
  ],
  [{ events: [bring, weigh('1m')] }, /route late does not exist at 1m/],
  [{ events: [weigh('30s'), bring] }, /in the order written$/],
  [
    { events: [grow, crash('10s')] },
    /events\[1\].pod: llama-4 does not exist at 10s; the scale on line \d+ adds it at 30s$/,
  ],
  [
    { events: [bring], expect: [{ check: 'failed', route: 'late', until: '30s', max: 0 }] },
    /expect\[0\].route: route late does not exist in the check's window/,
  ],
])('refuses %j', (changes, message) => {
  expect(() => sketch(changes, files)).toThrow(message);
});

test('warns of a check whose pod is not there in its window', () => {
  const check = { check: 'weight', route: 'chat', pod: 'llama-4', max: 0 };
  const codesUntil = (until) =>
    sketch({ version: 2, events: [grow, crash('30s')], expect: [{ ...check, until }] }).notes.map(({ code }) => code);
  expect(codesUntil('30s')).toEqual(['pod-not-in-window']);
  expect(codesUntil('31s')).toEqual([]);
});

test('an event may outlast its route', async () => {
  const annotate = { at: '40s', until: '90s', do: 'set-annotation', route: 'late', value: '{}' };
  const events = [bring, weigh('30s', { until: '90s' }), annotate];
  const { timeline } = await runSketch({ analyzer: 'none', events }, {}, files);
  expect(timeline.filter(({ route }) => route === 'late').map(({ atSeconds }) => atSeconds)).toEqual([30, 40, 50]);
});
