import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { InputError } from '../../../platform/problems.ts';
import { loadScenario, validateFile } from './load-scenario.ts';

const FIXTURES = fileURLToPath(new URL('fixtures/', import.meta.url));

function refusalOf(name, options = {}, read: (path, options) => unknown = loadScenario) {
  try {
    read(FIXTURES + name, options);
  } catch (error) {
    if (error instanceof InputError) return `${error.message.replaceAll(FIXTURES, '')}\n`;
    throw error;
  }
  throw new Error(`${name} was accepted`);
}

describe('bad input', () => {
  // Each invalid-*.yaml has its exact messages beside it, in invalid-*.txt.
  it.each(readdirSync(FIXTURES).filter((name) => /^invalid-.*\.yaml$/.test(name)))('%s', async (name) => {
    await expect(refusalOf(name)).toMatchFileSnapshot(FIXTURES + name.replace(/yaml$/, 'txt'));
  });

  it('checks a file of manifests on its own', async () => {
    await expect(refusalOf('parts/broken.yaml', {}, validateFile)).toMatchFileSnapshot(`${FIXTURES}parts/broken.txt`);
  });

  it('does not run a file of manifests', () => {
    expect(refusalOf('parts/cluster.yaml')).toBe(
      'parts/cluster.yaml:1:1: holds Kubernetes objects, not a scenario; list it under "manifests" in a scenario\n',
    );
  });

  it.each([
    ['seed', '--set seed: expected KEY=VALUE, such as load[0].rate=50'],
    ['seed=soon', '--set seed: expected a number, got "soon"'],
    ['backends.0.gpu=H100', '--set backends.0.gpu: unknown GPU "H100"; did you mean "h100"?'],
    ['backends[3].pods=1', '--set backends[3].pods: backends has 2 items, counted from 0'],
    ['backends.pods=1', '--set backends.pods: backends is a list; say which item, such as [0]'],
    ['duration.unit=s', '--set duration.unit: duration is a single value, with nothing inside it'],
    ['ingres.scope=route', '--set ingres.scope: ingres: unknown key "ingres"; did you mean "ingress"?'],
    ['ingress={replicas: 0}', '--set ingress: ingress.replicas: must be at least 1'],
    ['analyzer=off', '--set analyzer: expected an F5BigAnalyzer spec or none, got "off"'],
  ])('--set %s', (entry, message) => {
    expect(refusalOf('valid-minimal.yaml', { set: [entry] })).toBe(`${message}\n`);
  });

  it('treats __proto__ as any other unknown key', () => {
    expect(refusalOf('valid-minimal.yaml', { set: ['__proto__.seed=2'] })).toContain('unknown key "__proto__"');
    expect({}).not.toHaveProperty('seed');
  });
});
