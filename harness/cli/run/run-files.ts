import { RUN_FORMATS } from '../../../reports/formats.ts';
import type { RunResult } from '../../../reports/run/result.ts';
import type { RunDetail } from '../../../reports/run/series.ts';
import { timelineCsv } from '../../../reports/run/timeline-csv.ts';
import { jsonLines, kubeList } from '../../../reports/text/json.ts';
import type { Run } from '../../run/run-scenario.ts';
import type { Reporter } from '../output/reporter.ts';

const DECISION_LOG_VERSION = 1;

/** What `run --out` writes of each run. */
export function writeRun(
  reporter: Reporter,
  stem: string,
  { result: { timeline }, decisions, objects, evidence }: Run,
): void {
  const write = <Data>(name: string, render: (data: Data) => Iterable<string>, data: Data) =>
    reporter.write({ [`${stem}.${name}`]: render }, data);
  write('decisions.jsonl', (entries) => jsonLines(DECISION_LOG_VERSION, entries), decisions);
  if (timeline.length > 0) write('timeline.csv', timelineCsv, timeline);
  if (objects.length > 0) write('objects.json', kubeList, objects);
  for (const [name, text] of evidence) write(name, String, text);
}

export function writeReports(reporter: Reporter, run: RunResult, details: readonly RunDetail[]): void {
  reporter.write(RUN_FORMATS, run, details);
}
