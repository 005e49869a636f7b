import { expect, test } from 'vitest';
import { renderExposition } from './exposition.ts';

test('escapes help and labels, spells odd values as Prometheus does, and keeps empty families', () => {
  const series = [{ text: 'a "b"\\\nc' }, {}, { n: '1' }, { n: '2' }].map((labels) => ({ name: 'x', labels }));
  const families = [
    { name: 'before', type: 'counter', help: 'None.', series: [] },
    { name: 'x', type: 'gauge', help: 'One\n"two"\\', series },
    { name: 'after', type: 'histogram', help: 'None.', series: [] },
  ];
  expect(renderExposition({ families, values: Float64Array.of(1.5, Number.NaN, Infinity, -Infinity) })).toBe(
    String.raw`# HELP before None.
# TYPE before counter
# HELP x One\n"two"\\
# TYPE x gauge
x{text="a \"b\"\\\nc"} 1.5
x NaN
x{n="1"} +Inf
x{n="2"} -Inf
# HELP after None.
# TYPE after histogram
`,
  );
});
