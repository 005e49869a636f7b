import { nameOf } from '../run-wording.ts';
import type { TuningResult } from '../tuning.ts';
import type { Case, Suite } from './suite.ts';

/** One case, since a candidate that loses is no failure. */
export function tuningSuites({ analyzer, environment, scenarios, recommendation }: TuningResult): Suite[] {
  const { verdict, text, commands } = recommendation;
  const [message = verdict, ...more] = text;
  const outcome: Case = {
    name: 'a candidate meets the objective',
    status: verdict === 'none-meets-objective' ? 'failed' : 'passed',
    file: scenarios[0]?.file,
    message,
    details: [...more, ...commands],
  };
  const name = `tune ${scenarios.map((scenario) => scenario.name).join(', ')}`;
  return [{ name, properties: { analyzer: nameOf(analyzer), environment, verdict }, cases: [outcome] }];
}
