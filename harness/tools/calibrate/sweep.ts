import { basename } from 'node:path';
import { InputError, type Problem, refusal, refuseAny } from '../../../platform/problems.ts';
import { listOf, someOf } from '../../../platform/wording.ts';
import type { BenchmarkRow } from '../../../reports/calibrate/result.ts';
import { filesBelow, isFolder } from '../../input/files.ts';
import { quoteCell } from '../../input/tables/cells.ts';
import type { BenchmarkField } from './columns.ts';
import { type Given, readRuns } from './runs.ts';
import { NoBenchmark, openingOf, readSheet, type Sheet } from './sheet.ts';
import { readJsonReport, readMetricRows } from './tool-reports.ts';

const MAX_FILES = 2000;
const MAX_NAMED = 20;
/** With more, the others ran under a lighter load than the run says, or are only the quick ones. */
const MAX_FAILED_SHARE = 0.1;
const DATA_PARALLEL = /^(dp|data.?parallel(ism)?)(.?size)?$/i;
const MAY_HOLD_RUNS = /\.(csv|tsv|jsonl?|md|txt)$/i;
/** The tools' records of every request, which are large and hold no summary. */
const RAW_RECORDS = /^(inputs\.json|profile_export(_raw)?\.jsonl?|per_request_.*)$/;

export interface Benchmark {
  /** The paths, as the user named them. */
  readonly file: string;
  /** The header under which each quantity was found, in the first file. */
  readonly headers: Readonly<Partial<Record<BenchmarkField, string>>>;
  readonly rows: readonly BenchmarkRow[];
  readonly notes: readonly string[];
}

function sheetsOf(file: string): Sheet[] {
  const opening = openingOf(file);
  if (/^(\{\s*("|\}|$)|\[\s*(\{|\]|$))/.test(opening)) return readJsonReport(file);
  const delimiter = /^"?Metric"?([,;\t])"?avg\b/i.exec(opening)?.[1];
  return [delimiter ? readMetricRows(file, delimiter) : readSheet(file)];
}

function sheetsBelow(folder: string, notes: string[]): Sheet[] {
  const files = filesBelow(folder, new Intl.Collator('en', { numeric: true }).compare).filter(
    (file) => MAY_HOLD_RUNS.test(file) && !RAW_RECORDS.test(basename(file)),
  );
  if (files.length > MAX_FILES) throw refusal(folder, `has over ${MAX_FILES} files`);
  const stemOf = (file: string) => file.replace(/\.\w+$/, '');
  const [sheets, ignored, stems] = [[] as Sheet[], [] as Problem[], new Set<string>()];
  // A tool writes one run in several forms, and its JSON says the most.
  for (const file of files.toSorted((a, b) => Number(b.endsWith('.json')) - Number(a.endsWith('.json')))) {
    if (stems.has(stemOf(file))) continue;
    try {
      sheets.push(...sheetsOf(file));
      stems.add(stemOf(file));
    } catch (error) {
      if (!(error instanceof NoBenchmark)) throw error;
      ignored.push(...error.problems);
    }
  }
  if (sheets.length === 0)
    throw new NoBenchmark([
      { file: folder, message: 'holds no results of a benchmark' },
      ...ignored.slice(0, MAX_NAMED),
    ]);
  const unused = ignored.map(({ file }) => file).filter((file) => !stems.has(stemOf(file)));
  if (unused.length > 0) notes.push(`skipped, with no runs in them: ${someOf(unused)}`);
  return sheets;
}

/** Reads files and folders. Throws `InputError` unless every row is a run of one configuration. */
export function readSweep(paths: readonly string[], given: Given = {}): Benchmark {
  const notes: string[] = [];
  const sheets = [...new Set(paths)].flatMap((path) => (isFolder(path) ? sheetsBelow(path, notes) : sheetsOf(path)));
  refuseAny(sheets.flatMap((sheet) => sheet.rows.flatMap((row) => faultsOf(sheet, row, notes))).slice(0, MAX_NAMED));
  const read = sheets.map((sheet) => readRuns(sheet, given));
  const file = someOf(paths);
  checkOneConfiguration(file, sheets);
  return {
    file,
    headers: read[0]?.headers ?? {},
    rows: read.flatMap(({ rows }) => rows),
    notes: [...new Set([...notes, ...read.flatMap((one) => one.notes)])],
  };
}

/** Why a run is no measure of one healthy pod. This comes before its times, which a run that failed lacks. */
function faultsOf(sheet: Sheet, { line, cells }: Sheet['rows'][number], notes: string[]): Problem[] {
  const { file, names: headers, columns, delimiter } = sheet;
  const thousands = delimiter === ',' ? /[,\s]/g : /[,.\s](?=\d{3}\b)/g;
  // NaN where there is no such column, or it holds remarks.
  const countAt = (at = -1) => Number(cells[at]?.replace(thousands, '').replace(',', '.') || Number.NaN);
  const shareAt = (at = -1) => {
    const value = Number.parseFloat(cells[at]?.replace(',', '.') ?? '');
    return value > 1 || /%|pct|percent/i.test(`${headers[at]}${cells[at]}`) ? value / 100 : value;
  };
  const { extras } = columns;
  const [completed, sent] = [countAt(extras.completed), countAt(extras.sent)];
  const unfinished = countAt(extras.unfinished) || 0;
  const failed = Math.max(countAt(extras.failed) || 0, sent - completed - unfinished || 0);
  // AIPerf leaves out its count of requests, and all times, where none completed.
  const all = completed + failed || sent || (columns.candidates.ttft.length === 0 ? failed : Number.NaN);
  const share = failed / all || shareAt(extras.failedShare) || 1 - shareAt(extras.completedShare);
  const failures = `${failed ? `${failed} of its ${all ? `${all} ` : ''}` : `${Math.round(100 * share)}% of its `}requests failed`;
  if (share > MAX_FAILED_SHARE + Number.EPSILON) {
    const message = `${failures}, so its means say little of a pod under that load; mend the cause and measure again, or remove the run`;
    return [{ file, line, message }];
  }
  if (failed > 0 || share > 0) notes.push(`${file}:${line}: ${failures}, and its means are of the others`);
  if (unfinished > completed)
    notes.push(`${file}:${line}: most of its requests were cut off as it ended, and its means are of the others`);
  if (countAt(headers.findIndex((header) => DATA_PARALLEL.test(header))) > 1)
    notes.push('data-parallel engines are fitted as one pod, which is right only if one pod held them all');

  const shared = columns.pods.find(({ position, isPrefill }) => countAt(position) > (isPrefill ? 0 : 1));
  if (!shared) return [];
  const cause = shared.isPrefill
    ? 'prefill ran on pods of its own'
    : `${cells[shared.position]} replicas shared the load`;
  const message = `${cause}, but a profile is of one pod; send the benchmark to one pod alone`;
  return [{ file, line, field: headers[shared.position], message }];
}

function checkOneConfiguration(file: string, sheets: readonly Sheet[]): void {
  // A blank cell is taken to repeat the one above, as under merged cells.
  const rows = sheets.flatMap(({ file, names, columns, rows }) =>
    rows.map(({ line, cells }) => ({
      file,
      line,
      settings: new Map(columns.configuration.flatMap((at) => (cells[at] ? [[names[at] as string, cells[at]]] : []))),
    })),
  );
  const valuesOf = (header: string) =>
    new Set(rows.flatMap(({ settings }) => settings.get(header)?.normalize().toLowerCase() ?? []));
  const differing = [...new Set(rows.flatMap(({ settings }) => [...settings.keys()]))].filter(
    (header) => valuesOf(header).size > 1,
  );
  if (differing.length === 0) return;
  const firsts = new Map<string, Problem>();
  for (const { settings, ...place } of rows.filter((row) => differing.some((header) => row.settings.has(header)))) {
    const name = differing.map((header) => `${header} ${quoteCell(settings.get(header) ?? '')}`).join(', ');
    if (!firsts.has(name)) firsts.set(name, { ...place, message: `the first row with ${name}` });
  }
  const message = `mixes ${firsts.size} configurations, which differ in ${listOf(differing, 'and')}; a profile is of one, so keep only its rows`;
  throw new InputError([{ file, message }, ...[...firsts.values()].slice(0, MAX_NAMED)]);
}
