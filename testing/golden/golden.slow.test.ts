import { test } from 'vitest';
import { POLICIES } from '../../mocks/ingress/settings.ts';
import { expectGolden, libraryUnder } from './results.ts';

const BASELINES = POLICIES.filter((policy) => policy !== 'analyzer');

test.for(BASELINES)('the library gives its golden results under %s', async (policy) => {
  await expectGolden(await libraryUnder(policy), policy);
});
