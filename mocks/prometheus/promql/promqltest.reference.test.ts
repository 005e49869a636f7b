import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sharedPath } from '../../../testing/shared.ts';
import { runCases } from '../testing/case-file.ts';

/** Prometheus itself needs a feature flag for what these files test. */
const FLAGGED_FILES = /^(name_label_dropping|start_timestamps|type_and_unit)\./;
const FLAGGED_OR_NATIVE = [
  ...['anchored', 'smoothed', 'fill\\w*', 'info', 'limitk', 'limit_ratio', 'sort_by_label(_desc)?', 'mad_over_time'],
  ...['double_exponential_smoothing', 'ts_of_\\w+', 'start', 'end', 'step', 'range', '(min|max)_of', '[<>]/'],
  'histogram_(count|sum|avg|stddev|stdvar|quantiles)',
];
const REFUSED_BY_NAME = new RegExp(
  `saw the error: ((the \\w+ )?(${FLAGGED_OR_NATIVE.join('|')})(?!\\w).* is not supported|unknown function.*(min|max)_of)`,
);

test("Prometheus's own suite passes, but for what is refused by name", () => {
  const files = readdirSync(sharedPath('data/promqltest')).filter((file) => !FLAGGED_FILES.test(file));
  const outcomes = files.map((file) =>
    runCases(file, readFileSync(sharedPath(`data/promqltest/${file}`), 'utf8'), { isForeign: true }),
  );
  const failures = outcomes.flatMap((outcome) => outcome.failures);
  expect(failures.filter((failure) => !REFUSED_BY_NAME.test(failure)).join('\n')).toBe('');
  expect(outcomes.reduce((all, { count }) => all + count, 0) - failures.length).toBeGreaterThanOrEqual(878);
});
