import { printable, printableLines } from '../text/printable.ts';
import type { RunResult } from './result.ts';

/** The result in pieces, because a long timeline outgrows the longest string. Each entry of it takes one line. */
export function* jsonReport({ scenarios, ...run }: RunResult): Generator<string> {
  yield `${unclosed(run, '')},\n  "scenarios": [`;
  for (const [index, { timeline, ...scenario }] of scenarios.entries()) {
    yield `${index > 0 ? ',' : ''}\n${unclosed(scenario, '    ')},\n      "timeline": [`;
    for (const [position, entry] of timeline.entries()) {
      yield `${position > 0 ? ',' : ''}\n        ${printable(JSON.stringify(entry))}`;
    }
    yield '\n      ]\n    }';
  }
  yield '\n  ]\n}\n';
}

function unclosed(fields: object, indent: string): string {
  return printableLines(JSON.stringify(fields, null, 2).slice(0, -'\n}'.length)).replace(/^/gm, indent);
}
