import { openTrace, scanTrace } from '../../harness/input/traces/trace.ts';

/** Every row of a trace as `[offsetMs, promptTokens, outputTokens]`, read with a summary that has been through JSON. */
export function readTrace(path: string) {
  const summary = JSON.parse(JSON.stringify(scanTrace(path)));
  const reader = openTrace(path, summary);
  const rows = [];
  for (let row = reader.next(); row; row = reader.next()) rows.push([row.offsetMs, row.promptTokens, row.outputTokens]);
  reader.close();
  return { summary, rows };
}
