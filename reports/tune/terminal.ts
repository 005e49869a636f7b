import picocolors from 'picocolors';
import { columns, type TableRow } from '../text/columns.ts';
import { printable } from '../text/printable.ts';
import type { CandidateResult, TuningResult } from './result.ts';
import {
  HEADINGS,
  inOrder,
  isUnrecovered,
  objectiveLine,
  outcomeOf,
  rematchesOf,
  rowOf,
  SIZING_HEADINGS,
  sizingRows,
  sweepSize,
  verdictHeading,
  withInterval,
} from './table.ts';

type Colors = ReturnType<typeof picocolors.createColors>;

const WIDTH = 110;
const FRONT = '* Pareto front: meets the objective, and clearly beats each row above it in rejections or TTFT';
const WORST = 'worst from: the start of the window with the least goodput';

const lacksAttainment = ({ scenarios }: CandidateResult) =>
  scenarios.some(({ misses }) => misses.some((miss) => miss.endsWith('attainment')));

export function tuningReport(result: TuningResult, color: boolean): string {
  const colors = picocolors.createColors(color);
  const sections = [heading, table, byScenario, otherAssumptions, sizing, notes, recommendation];
  return `${sections
    .map((section) => section(result, colors).join('\n'))
    .filter(Boolean)
    .join('\n\n')}\n`;
}

function wrapped(text: string): string[] {
  const lines = printable(text).match(new RegExp(`\\S.{0,${WIDTH - 3}}(?= |$)|\\S+`, 'g')) ?? [];
  return lines.map((line) => `  ${line}`);
}

function heading(result: TuningResult, { bold, dim }: Colors): string[] {
  return [
    `${bold('TUNE')} ${sweepSize(result)}  ${dim("Weighbridge's analyzer in sim")}`,
    ...result.scenarios.flatMap((scenario) => wrapped(`${scenario.name}: ${objectiveLine(scenario)}`)),
  ];
}

function table(result: TuningResult, { bold, dim, yellow }: Colors): string[] {
  const order = inOrder(result);
  const theirs = order.filter(({ availableInF5 }) => availableInF5);
  const ours = order.filter(({ availableInF5 }) => !availableInF5);
  const [first = '', ...rest] = HEADINGS;
  const heads = { cells: [`  ${first}`, ...rest], paint: dim };
  const row = (candidate: CandidateResult) => ({
    ...rowOf(candidate, result.reference),
    paint: candidate.id === result.recommendation.candidate ? bold : String,
  });
  const part = (cut: (whole: TableRow) => TableRow) => {
    const lines = columns([heads, ...theirs.map(row), ...ours.map(row)].map(cut));
    return ours.length > 0 ? lines.toSpliced(theirs.length + 1, 0, yellow("  Not available in F5's product:")) : lines;
  };
  // Side by side, the two parts would be wider than a terminal.
  const split = HEADINGS.indexOf('TTFT p99 s');
  const lines = [
    ...part((whole) => ({ ...whole, cells: whole.cells.slice(0, split), remark: '' })),
    '',
    ...part((whole) => ({ ...whole, cells: whole.cells.toSpliced(1, split - 1) })),
  ];
  const marks = [
    ...(order.some(({ figures }) => figures.goodputPercent.low !== null)
      ? [`± ${result.confidencePercent}% confidence`]
      : []),
    ...(order.some(isUnrecovered) ? ['> a run ended before it recovered'] : []),
    ...(order.some(lacksAttainment) ? ['attainment: admitted requests within the limits'] : []),
  ];
  const legend = [
    order.some(({ onParetoFront }) => onParetoFront) ? FRONT : '',
    order.some(({ worstWindow }) => worstWindow) ? WORST : '',
    marks.join('   '),
  ];
  return [...lines, ...legend.filter(Boolean).map((line) => dim(`  ${line}`))];
}

function byScenario(result: TuningResult, { dim }: Colors): string[] {
  if (result.scenarios.length < 2) return [];
  return columns([
    { cells: ['  goodput % in', ...result.scenarios.map(({ name }) => name)], paint: dim },
    ...inOrder(result).map(({ id, scenarios, availableInF5 }) => ({
      cells: [`  ${id}`, ...scenarios.map(({ figures }) => withInterval(figures.goodputPercent))],
      remark: availableInF5 ? '' : "not in F5's product",
    })),
  ]);
}

function otherAssumptions(result: TuningResult, { dim, yellow }: Colors): string[] {
  const rematches = rematchesOf(result);
  if (!rematches[0]) return [];
  const hasLead = rematches.some(({ lead }) => lead);
  const lines = columns([
    { cells: ['  goodput % with', ...rematches[0].candidates.map(({ id }) => id), hasLead ? 'lead' : ''], paint: dim },
    ...rematches.map((rematch) => ({
      cells: [
        `  ${rematch.name}`,
        ...rematch.candidates.map(({ figures }) => withInterval(figures.goodputPercent)),
        rematch.lead ? withInterval(rematch.lead.goodputPercent) : '',
      ],
      remark: outcomeOf(rematch),
      paint: rematch.holds ? String : yellow,
    })),
  ]);
  const legend = '  lead: the first minus its closest rival that meets the objective, on the same arrivals';
  return hasLead ? [...lines, dim(legend)] : lines;
}

function sizing(result: TuningResult, { dim }: Colors): string[] {
  const rows = [{ cells: SIZING_HEADINGS, paint: dim }, ...sizingRows(result).map((cells) => ({ cells }))];
  return result.sizing ? columns(rows).map((line) => `  ${line}`) : [];
}

function notes(result: TuningResult): string[] {
  return result.notes.flatMap((note) => wrapped(`${result.warnings.includes(note) ? 'warning' : 'note'}: ${note}`));
}

function recommendation(result: TuningResult, colors: Colors): string[] {
  const { text, commands } = result.recommendation;
  const [word, color] = verdictHeading(result);
  return [
    colors.bold(colors[color](word)),
    ...text.flatMap(wrapped),
    ...(commands.length > 0 ? ['', ...commands.map((command) => `  ${printable(command)}`)] : []),
  ];
}
