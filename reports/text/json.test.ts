import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scenarioResult } from '../testing/results.ts';
import { jsonLines } from '../text/json.ts';
import { jsonReport } from './json.ts';

const text = fc.string({ unit: fc.constantFrom(...'a"\\}\n\r\x1b\x7f\x9b\u2028\u202e😀') });

test('the pieces parse back to the result, and hold no control character but line ends', () => {
  const entry = text.map((annotation) => ({ atSeconds: 10, annotation, weights: { 'llama-0': 100 } }));
  const scenario = fc.record({ name: text, timeline: fc.array(entry) }).map((changes) => scenarioResult(changes));
  fc.assert(
    fc.property(fc.array(scenario, { maxLength: 3 }), (scenarios) => {
      const result = { version: 1, passed: true, scenarios };
      const json = [...jsonReport(result)].join('');
      expect(JSON.parse(json)).toEqual(result);
      expect(json.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u2028\u202e]/u);
    }),
  );
});

test('each line of a log stands alone and starts with its version', () => {
  expect([...jsonLines(1, [{ reason: 'a\nb' }, {}])]).toEqual(['{"version":1,"reason":"a\\nb"}\n', '{"version":1}\n']);
});
