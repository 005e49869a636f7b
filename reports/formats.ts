import { type FailOn, inspectionSuites } from './ci/inspection-suites.ts';
import { inspectionSummary } from './ci/inspection-summary.ts';
import { junitXml } from './ci/junit.ts';
import { withinLimit } from './ci/markdown.ts';
import { runSuites } from './ci/run-suites.ts';
import { runSummary } from './ci/run-summary.ts';
import { tuningSuites } from './ci/tuning-suites.ts';
import { tuningSummary } from './ci/tuning-summary.ts';
import { inspectPage } from './html/inspect-page.ts';
import { runPage } from './html/run-page.ts';
import { tunePage } from './html/tune-page.ts';
import type { InspectResult } from './inspection.ts';
import { inspectionJson } from './inspection-json.ts';
import { jsonReport, wholeJson } from './json.ts';
import type { RunResult } from './result.ts';
import type { RunDetail } from './series.ts';
import type { TuningResult } from './tuning.ts';
import { tuningCsv } from './tuning-csv.ts';

/** The files that `--out` gets when a command ends, by name, in the order in which they are written. */
export type Formats<Subject extends unknown[]> = Readonly<Record<string, (...subject: Subject) => Iterable<string>>>;

export const RUN_FORMATS: Formats<[RunResult, readonly RunDetail[]]> = {
  'result.json': jsonReport,
  'junit.xml': (run) => junitXml(runSuites(run)),
  'summary.md': (run) => withinLimit(runSummary(run)),
  'report.html': runPage,
};

export const TUNING_FORMATS: Formats<[TuningResult]> = {
  'result.json': (result) => [wholeJson(result)],
  'candidates.csv': (result) => [tuningCsv(result)],
  'junit.xml': (result) => junitXml(tuningSuites(result)),
  'summary.md': (result) => withinLimit(tuningSummary(result)),
  'report.html': tunePage,
};

export const INSPECTION_FORMATS: Formats<[InspectResult, FailOn]> = {
  'result.json': inspectionJson,
  'junit.xml': (result, failOn) => junitXml(inspectionSuites(result, failOn)),
  'summary.md': (result, failOn) => withinLimit(inspectionSummary(result, failOn)),
  'report.html': inspectPage,
};
