import fc from 'fast-check';
import { expect } from 'vitest';
import { InputError } from '../platform/problems.ts';

/** PROPERTY_SCALE=50 tries fifty times as many cases. */
export const runs = (count: number) => ({ numRuns: count * Number(process.env.PROPERTY_SCALE ?? 1) });

const MARKS = [...'{}[]:,;-#&*!|>"\'\\%. \t\n\r', '\ufeff', '\u00a0', '---\n', ': ', '- ', '&a ', '*a', '<<: '];
const WORDS = '0 -1 0.5 1e999 1e-320 9007199254740993 .nan .inf null true "" [] {} [[]] [null] __proto__ constructor';
const PIECE = /[\w.%/-]+|[\s\S]/g;

/** One of the samples with a few of its words and marks removed or replaced, by junk or by others of its own. */
export function damaged(...samples: readonly string[]): fc.Arbitrary<string> {
  return fc.constantFrom(...samples).chain((sample) => {
    const pieces = sample.match(PIECE) ?? [];
    const words = pieces.flatMap((piece, at) => (/\w/.test(piece) ? at : []));
    const junk = fc.oneof(fc.constantFrom('', ...MARKS), fc.string({ unit: 'binary', maxLength: 3 }));
    const word = fc.constantFrom(...WORDS.split(' '), ...new Set(words.map((at) => pieces[at] as string)));
    // Most edits keep the syntax whole, so that they reach the checks behind it.
    const edit = fc.oneof(
      { weight: 3, arbitrary: fc.tuple(fc.constantFrom(...words), word) },
      { weight: 1, arbitrary: fc.tuple(fc.nat(pieces.length), junk) },
    );
    return fc
      .array(fc.noBias(edit), { minLength: 1, maxLength: 3 })
      .map((edits) => edits.reduce((all, [at, text]) => all.toSpliced(at, 1, text), [...pieces]).join(''));
  });
}

/** The value with one of its parts, at any depth, replaced or removed. */
export function withJunk(value: unknown): fc.Arbitrary<unknown> {
  const junk = fc.oneof(
    fc.constantFrom<unknown>(undefined, null, -1, 0, 1e300, '', [], {}),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const replacers = (part: unknown): ((junk: unknown) => unknown)[] => {
    if (typeof part !== 'object' || part === null) return [(given) => given];
    const inner = Object.entries(part).flatMap(([key, child]) =>
      replacers(child).map(
        (replace) => (given: unknown) => Object.assign(Array.isArray(part) ? [] : {}, part, { [key]: replace(given) }),
      ),
    );
    return [(given) => given, ...inner];
  };
  return fc.tuple(fc.noBias(fc.constantFrom(...replacers(value))), junk).map(([replace, given]) => replace(given));
}

/** Undefined after a refusal that names its file and cause. Any other error fails the test. */
export function resultOrRefusal<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    expect(error.problems).not.toEqual([]);
    for (const { file, line = 1, message } of error.problems) {
      expect(
        [file.length, line, message.length].every((count) => count > 0),
        error.message,
      ).toBe(true);
    }
    return undefined;
  }
}
