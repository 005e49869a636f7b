import { readFileSync } from 'node:fs';
import { describe, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { fixture, onKind } from '../../../testing/kind/on-kind.ts';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { failuresOf } from '../../../testing/run-sketch.ts';

async function standIn(image) {
  const text = readFileSync(fixture('stand-in-analyzer.yaml'), 'utf8').replace('IMAGE', image);
  return parseAllDocuments(text).map((document) => document.toJS());
}

// One at a time: pods that start beside a run this short make its own pods late, which voids it.
describe('a run on kind', () => {
  it("maps the scenario's namespaces and addresses to real ones", async ({ expect }) => {
    const { result, evidence } = await onKind('pinned.yaml');
    expect([result.reason, ...failuresOf(result)]).toEqual([undefined]);
    expect(result.timeline[0]).toMatchObject({ namespace: 'llm', route: 'chat' });
    expect(evidence.size).toBe(0);
  });

  it("holds someone else's analyzer to a scenario, and keeps the evidence of a failure", async ({ expect }) => {
    const { images } = await testCluster();
    const { result, evidence } = await onKind('for-the-stand-in.yaml', {
      analyzerManifests: await standIn(images.weighbridge),
    });
    expect(`${result.analyzer.name}:${result.analyzer.version}`).toBe(images.weighbridge);
    expect(failuresOf(result)).toEqual([
      expect.stringMatching(/^capacity reduction on chat: .*no data: someone else's analyzer/),
    ]);
    expect(JSON.parse(evidence.get('cluster.json')).items.map(({ kind }) => kind)).toContain('HTTPRoute');
    expect([...evidence].find(([name]) => name.startsWith('stand-in'))[1]).toContain('wrote');
  });

  it('says so when an image is missing', async ({ expect }) => {
    const manifests = (await standIn('absent.invalid/analyzer:1')).filter(({ kind }) => !kind.startsWith('Cluster'));
    const { result } = await onKind('for-the-stand-in.yaml', { analyzerManifests: manifests });
    expect(result).toMatchObject({
      status: 'error',
      passed: false,
      reason: expect.stringMatching(/cannot start: ErrImageNeverPull/),
    });
  });
});
