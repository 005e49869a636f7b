import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MODELS } from '../../../mocks/server/models.ts';
import { sharedPath } from '../../../testing/shared.ts';
import { Field } from '../document/field.ts';
import { Findings } from '../document/findings.ts';
import { readModelConfig } from '../scenario/models/model-config.ts';
import { builtInModelOf, hasNarrowCacheByName, precisionInName } from './product-names.ts';

const FOLDER = sharedPath('data/models/current');
const NAMES = readdirSync(FOLDER).flatMap((maker) =>
  readdirSync(`${FOLDER}/${maker}`).map((name) => `${maker}/${name}`),
);
const KNOWN = NAMES.filter(builtInModelOf);

/** With its defaults, and without what a name cannot tell. */
const dimensionsOf = ({ servedName, hasBlockScales, contextTokens, visionParameters, ...spec }) => ({
  ...{ attentionSize: spec.hiddenSize, tiesEmbeddings: false },
  ...spec,
  precision: spec.precision ?? 'bf16',
});

test('nearly all of the published checkpoints are known by name', () => {
  expect(KNOWN.length).toBeGreaterThanOrEqual(80);
});

test.each(KNOWN)('the name %s gives what its files do', (name) => {
  const findings = new Findings('s.yaml');
  const origin = { file: 's.yaml', findings, locate: () => ({ file: 's.yaml' }) };
  const read = readModelConfig(new Field(`${FOLDER}/${name}/config.json`, origin), name);
  findings.throwIfAnyProblem();
  const spec = MODELS[builtInModelOf(name)];
  const precision = precisionInName(name)?.precision ?? spec.precision;
  const kvCachePrecision = hasNarrowCacheByName(name) ? 'fp8' : undefined;
  expect(dimensionsOf({ ...spec, precision, kvCachePrecision })).toEqual(dimensionsOf(read));
  // Some copies of a config leave out its encoder of images.
  expect(spec.visionParameters ?? 0).toBeGreaterThanOrEqual(read.visionParameters ?? 0);
  // One quantised copy has a slightly shorter context than its original.
  expect(spec.contextTokens / read.contextTokens).toBeCloseTo(1, 1);
});
