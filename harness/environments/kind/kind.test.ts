import { describe, expect, it } from 'vitest';
import { parsePromql } from '../../../mocks/prometheus/promql/parse.ts';
import { backend, sketch } from '../../../testing/run-sketch.ts';
import { Recording } from '../../model/recording.ts';
import { NameMap, ScenarioCluster } from './names.ts';
import { kindRefusals } from './refusals.ts';
import { checkKeptUp } from './run-on-kind.ts';

describe('what kind cannot do', () => {
  it.each([
    [{ backends: [backend('llama', 1, { addresses: ['fd00::1'] })] }, /no IPv6/],
    [{ events: [{ at: '1s', do: 'replace', pod: 'llama-0', reuseAddress: true }] }, /cannot choose a pod's address/],
    [{ events: [{ at: '1s', do: 'scale', backend: 'llama', pods: 97 }] }, /needs 101 pods/],
  ])('is refused: %j', (changes, message) => {
    expect(kindRefusals(sketch(changes))).toEqual([
      expect.objectContaining({ message: expect.stringMatching(message) }),
    ]);
  });
});

describe('names', () => {
  const names = new NameMap(sketch());
  names.pairAddresses('10.244.0.2', '10.244.0.3');

  it('never lets a stale address fall on a real pod', () => {
    expect(names.realAddresses('{"10.244.0.2":1,"10.244.0.3":2,"10.9.9.9":3}')).toBe(
      '{"10.244.0.3":1,"198.18.0.3":2,"10.9.9.9":3}',
    );
  });

  it('rewrites the matchers of a query', () => {
    const query = names.realQuery(
      'up{namespace="default",exported_pod!="llama-0",instance="10.244.0.2:8000",job="default"}',
    );
    expect(query).toBe(
      `up{namespace="${names.system}-default",exported_pod!~"(llama-0)([.]r[0-9]+)?",instance="10.244.0.3:8000",job="default"}`,
    );
    expect(parsePromql(query).type).toBe('vector');
  });

  it("keeps the user's endpoints and passwords out of the cluster", async () => {
    const applied = [];
    const dataSources = [{ name: 'mine', auth: { endpoint: 'http://mine.invalid', password: 'secret' } }];
    const resource = { kind: 'F5BigAnalyzer', metadata: { name: 'a', namespace: 'default' }, spec: { dataSources } };
    await new ScenarioCluster({ apply: (object) => applied.push(object) }, names, 'http://ours:9090').apply(resource);
    expect(applied[0].spec.dataSources).toEqual([
      { name: 'mine', endpoint: 'http://ours:9090', username: '', password: '' },
    ]);
  });
});

describe('a machine that lags', () => {
  it('is noted when it lags a little, and fails the run when latencies would be false', () => {
    const recording = new Recording(sketch());
    const codes = () => recording.notices.list().map(({ code }) => code);
    checkKeptUp([{ process: 'llama-0', p99Ms: 5 }], recording);
    expect(codes()).not.toContain('machine-busy');
    checkKeptUp([{ process: 'llama-0', p99Ms: 60 }], recording);
    expect(codes()).toContain('machine-busy');
    expect(() => checkKeptUp([{ process: 'llama-0', p99Ms: 900 }], recording)).toThrow(
      /could not keep up .* llama-0 ran 900ms late/,
    );
  });
});
