import { type Blocks, note, table, withColumns } from '../blocks/blocks.ts';
import { indented, paints, type Style, terminalLines } from '../blocks/terminal.ts';
import {
  adviceOf,
  candidateRow,
  HEADINGS,
  hasIntervals,
  inOrder,
  isUnrecovered,
  NOT_IN_F5,
  notesOf,
  objectiveNotes,
  rematchTable,
  sizingTable,
  sweepSize,
  verdictHeading,
  withInterval,
} from './blocks.ts';
import type { CandidateResult, TuningResult } from './result.ts';

const WIDTH = 108;
const FRONT = '* Pareto front: meets the objective, and clearly beats each row above it in rejections or TTFT';
const WORST = 'worst from: the start of the window with the least goodput';

export function tuningReport(result: TuningResult, color: boolean): string {
  const style = { color, width: WIDTH };
  const paint = paints(style);
  const lines = (blocks: Blocks) => indented(terminalLines(blocks, style));
  const [verdict, tone] = verdictHeading(result);
  const [sentences, commands] = adviceOf(result);
  const sections = [
    [
      `${paint.strong('TUNE')} ${sweepSize(result)}  ${paint.quiet("Weighbridge's analyzer in sim")}`,
      ...lines(objectiveNotes(result)),
    ],
    [...candidateLines(result, style), ...lines(legendOf(result))],
    lines(result.scenarios.length > 1 && byScenario(result)),
    lines(rematchTable(result)),
    lines(sizingTable(result)),
    lines(notesOf(result)),
    [paint.strong(paint[tone](verdict.toUpperCase())), ...lines(sentences)],
    lines(commands),
  ];
  return `${sections
    .map((section) => section.join('\n'))
    .filter(Boolean)
    .join('\n\n')}\n`;
}

/** In two parts, which side by side would be wider than a terminal. */
function candidateLines(result: TuningResult, style: Style): string[] {
  const order = inOrder(result).sort((a, b) => Number(b.availableInF5) - Number(a.availableInF5));
  const rows = order.map((candidate) => {
    const row = candidateRow(candidate, result);
    return { ...row, cells: row.cells.with(0, `${candidate.onParetoFront ? '*' : ' '} ${candidate.id}`) };
  });
  const headings = HEADINGS.with(0, `  ${HEADINGS[0]}`);
  const split = headings.indexOf('TTFT p99 s');
  const unremarked = rows.map((row) => ({ ...row, remark: '' }));
  const firstOfOurs = order.findIndex(({ availableInF5 }) => !availableInF5);
  const part = (blocks: Blocks) => {
    const lines = terminalLines(blocks, style);
    const divider = paints(style).warn("  Not available in F5's product:");
    return firstOfOurs < 0 ? lines : lines.toSpliced(firstOfOurs + 1, 0, divider);
  };
  return [
    ...part(withColumns(table(headings, unremarked), (_, column) => column < split)),
    '',
    ...part(withColumns(table(headings, rows), (_, column) => column === 0 || column >= split)),
  ];
}

const lacksAttainment = ({ scenarios }: CandidateResult) =>
  scenarios.some(({ misses }) => misses.some((miss) => miss.endsWith('attainment')));

function legendOf(result: TuningResult): Blocks {
  const { candidates, confidencePercent } = result;
  const marks = [
    hasIntervals(result) && `± ${confidencePercent}% confidence`,
    candidates.some(isUnrecovered) && '> a run ended before it recovered',
    candidates.some(lacksAttainment) && 'attainment: admitted requests within the limits',
  ];
  return [
    candidates.some(({ onParetoFront }) => onParetoFront) && note(FRONT, 'quiet'),
    candidates.some(({ worstWindow }) => worstWindow) && note(WORST, 'quiet'),
    marks.some(Boolean) && note(marks.filter(Boolean).join('   '), 'quiet'),
  ];
}

function byScenario(result: TuningResult): Blocks {
  const rows = inOrder(result).map(({ id, scenarios, availableInF5 }) => ({
    cells: [id, ...scenarios.map(({ figures }) => withInterval(figures.goodputPercent))],
    remark: availableInF5 ? '' : NOT_IN_F5,
  }));
  return table(['goodput % in', ...result.scenarios.map(({ name }) => name)], rows);
}
