import { RUN_FORMATS } from '../../../reports/formats.ts';
import type { RunResult } from '../../../reports/run/result.ts';
import type { RunDetail } from '../../../reports/run/series.ts';
import { timelineCsv } from '../../../reports/run/timeline-csv.ts';
import { jsonLines } from '../../../reports/text/json.ts';
import { kubeList } from '../../../reports/text/kube-list.ts';
import type { Run } from '../../run/run-scenario.ts';
import type { OutputFolder } from '../output/output-folder.ts';

const DECISION_LOG_VERSION = 1;

/** What `run --out` writes. */
export class RunFiles {
  constructor(private readonly folder: OutputFolder) {}

  writeRun(stem: string, { result, decisions, objects, evidence }: Run): void {
    const { folder } = this;
    folder.write(`${stem}.decisions.jsonl`, jsonLines(DECISION_LOG_VERSION, decisions));
    if (result.timeline.length > 0) folder.write(`${stem}.timeline.csv`, timelineCsv(result.timeline));
    if (objects.length > 0) folder.write(`${stem}.objects.json`, kubeList(objects));
    for (const [name, text] of evidence) folder.write(`${stem}.${name}`, [text]);
  }

  writeReports(run: RunResult, details: readonly RunDetail[]): void {
    this.folder.writeAll(RUN_FORMATS, run, details);
  }
}
