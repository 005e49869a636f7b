import { withinLimit } from './blocks/markdown.ts';
import { junitXml } from './ci/junit.ts';
import type { FailOn } from './ci/suite.ts';
import { diffPage, diffSuites, diffSummary, MAX_COMMENT_BYTES } from './diff/report.ts';
import type { DiffDetail, DiffResult } from './diff/result.ts';
import { inspectionSuites, inspectionSummary } from './inspect/ci.ts';
import { inspectPage } from './inspect/page.ts';
import type { InspectResult } from './inspect/result.ts';
import { runSuites, runSummary } from './run/ci.ts';
import { runPage } from './run/page.ts';
import type { RunResult } from './run/result.ts';
import type { RunDetail } from './run/series.ts';
import { inspectionJson, jsonReport, wholeJson } from './text/json.ts';
import { tuningSuites, tuningSummary } from './tune/ci.ts';
import { tuningCsv } from './tune/csv.ts';
import { tunePage } from './tune/page.ts';
import type { TuningResult } from './tune/result.ts';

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

export const DIFF_FORMATS: Formats<[DiffResult, readonly DiffDetail[]]> = {
  'result.json': (result) => [wholeJson(result)],
  'junit.xml': (result) => junitXml(diffSuites(result)),
  'summary.md': (result) => withinLimit(diffSummary(result), MAX_COMMENT_BYTES),
  'report.html': diffPage,
};
