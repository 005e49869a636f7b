import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ANALYZER_API_VERSION, ANALYZER_KIND, analyzerSpec } from '../../../analyzer/spec.ts';
import { ACCEPTED_CHANGES, REFUSED_CHANGES } from '../../../analyzer/testing/spec-cases.ts';
import { builtinScript, validSpec } from '../../../analyzer/testing/specs.ts';
import type { KubeApi } from '../../../platform/kube/kube-api.ts';
import { ROUTE_GROUPS } from '../../../platform/routes.ts';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { Findings } from '../../input/document/findings.ts';
import { readDocuments } from '../../input/document/yaml-text.ts';
import { readShortRoute } from '../../input/scenario/manifests/short-routes.ts';

const namespace = `crds-${randomUUID().slice(0, 8)}`;
const home = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
let api: KubeApi;

beforeAll(async () => {
  ({ api } = await testCluster());
  await api.create(home);
});
afterAll(() => api.delete(home));

const objectOf = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { namespace, name: randomUUID() }, spec });
const analyzer = (changes) => objectOf(ANALYZER_API_VERSION, ANALYZER_KIND, validSpec(changes));

function shortRouteSpec(text) {
  const [field] = readDocuments(text, 'route.yaml', new Findings('route.yaml'));
  return readShortRoute(field).kept[0].object.spec;
}

describe('F5BigAnalyzer', () => {
  test.each(ACCEPTED_CHANGES)('accepts %j, and keeps its meaning', async (changes) => {
    const stored = await api.create(analyzer(changes));
    expect(analyzerSpec.parse(stored.spec)).toEqual(analyzerSpec.parse(validSpec(changes)));
  });

  test.each(REFUSED_CHANGES)('refuses %s in %j', async (field, changes) => {
    // The API server places a duplicate at the item, not at its key.
    const place = `spec.${field}`.replace(/\.1\.\w+$/, '.1').replace(/\.(\d)/, '[$1]');
    await expect(api.create(analyzer(changes))).rejects.toMatchObject({
      status: 422,
      message: expect.stringContaining(`${place}:`),
    });
  });

  test('refuses a misspelt field', async () => {
    await expect(api.apply(analyzer({ dataSource: [] }))).rejects.toThrow(/dataSource: field not declared/);
  });

  test('fills in the documented defaults', async () => {
    const { spec } = await api.create(analyzer({ script: builtinScript(undefined, { dynamicCapacityReduction: {} }) }));
    expect(spec.script).toEqual(
      builtinScript(['NIM'], { dynamicCapacityReduction: { enabled: false, aggressiveness: 'medium' } }),
    );
  });
});

test.each(ROUTE_GROUPS.L4Route)('an L4Route of %s keeps its fields, and needs a known protocol', async (group) => {
  const route = (spec) => objectOf(`${group}/v1`, 'L4Route', spec);
  const spec = { ...shortRouteSpec('{name: a, kind: L4Route, backendRefs: [{name: b}]}'), pvaDynamicClientPkts: 1 };
  expect((await api.create(route(spec))).spec).toEqual(spec);
  await expect(api.create(route({ ...spec, protocol: 'HTTP' }))).rejects.toThrow('spec.protocol');
});

test.each([true, false, { enabled: true }])('a CNEInstance keeps intelligentLB: %j', async (intelligentLB) => {
  const stored = await api.create(objectOf('k8s.f5.com/v1', 'CNEInstance', { intelligentLB }));
  expect(stored.spec).toEqual({ intelligentLB });
});
