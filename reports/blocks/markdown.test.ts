import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runSummary } from '../run/ci.ts';
import { hostileText } from '../testing/hostile-text.ts';
import { rendered, tagsIn, textOf } from '../testing/readers.ts';
import { failedCheck, scenarioResult } from '../testing/results.ts';
import { escapeControls } from '../text/printable.ts';
import { command, note, table } from './blocks.ts';
import { markdown, withinLimit } from './markdown.ts';

const written = (blocks) => [...markdown(blocks)].join('');
const paragraph = (text) => written(note(text));

test.each([
  ['a paragraph', paragraph, ['p']],
  ['a block', (text) => written(command(text)), ['pre']],
  ['a cell', (text) => written(table([''], [{ cells: [text] }])), ['table', 'tbody', 'td', 'th', 'thead', 'tr']],
])('any text in %s is rendered as text', (_, write, tags) => {
  fc.assert(
    fc.property(
      hostileText.filter((text) => text.trim() !== ''),
      (text) => {
        const html = rendered(write(text));
        expect(tagsIn(html).filter((tag) => tag !== 'code')).toEqual(tags);
        expect(textOf(html).trim()).toBe(escapeControls(text).trim());
      },
    ),
    { numRuns: 500 },
  );
});

test.each(['@octocat', 'see #1', 'a :smile:', 'a $x$', 'me@a.example'])(
  'GitHub would act on %s, so it is code',
  (text) => {
    expect(paragraph(text)).toBe(`\`${text}\`\n\n`);
  },
);

test("the summary of a huge run keeps within GitHub's limit, and keeps its failure", () => {
  const failed = scenarioResult({ name: 'last', status: 'failed', passed: false, expectations: [failedCheck] });
  const scenarios = [...Array(3000).fill(scenarioResult({ name: '模'.repeat(200) })), failed];
  const summary = [...withinLimit(runSummary({ version: 1, passed: false, scenarios }))].join('');
  expect(Buffer.byteLength(summary)).toBeLessThan(2 ** 20);
  expect(summary).toMatch(/^## ❌ Weighbridge: 3000 passed, 1 failed\n\nTested on sim, .*\(not F5's\)/);
  expect(summary).toContain('scenarios/slow-pod.yaml:24\nexpected at most 20%, saw 31% at 4m10s\n');
  expect(summary).toContain('---|\n| FAIL | last | 0 of 1 | seed 7 | 67,200 | 0 | 1.23s |');
  expect(summary).toMatch(/ \|\n\nThe rest does not fit.*\n$/);
});
