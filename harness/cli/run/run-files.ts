import { RUN_FORMATS } from '../../../reports/formats.ts';
import type { RunResult } from '../../../reports/run/result.ts';
import type { RunDetail } from '../../../reports/run/series.ts';
import { timelineCsv } from '../../../reports/run/timeline-csv.ts';
import { jsonLines, kubeList } from '../../../reports/text/json.ts';
import type { Run } from '../../run/run-scenario.ts';
import type { Reporter } from '../output/reporter.ts';

const DECISION_LOG_VERSION = 1;

/** What `run --out` writes. */
export class RunFiles {
  constructor(private readonly reporter: Reporter) {}

  writeRun(stem: string, { result: { timeline }, decisions, objects, evidence }: Run): void {
    const write = <Data>(name: string, render: (data: Data) => Iterable<string>, data: Data) =>
      this.reporter.write({ [`${stem}.${name}`]: render }, data);
    write('decisions.jsonl', (entries) => jsonLines(DECISION_LOG_VERSION, entries), decisions);
    if (timeline.length > 0) write('timeline.csv', timelineCsv, timeline);
    if (objects.length > 0) write('objects.json', kubeList, objects);
    for (const [name, text] of evidence) write(name, String, text);
  }

  writeReports(run: RunResult, details: readonly RunDetail[]): void {
    this.reporter.write(RUN_FORMATS, run, details);
  }
}
