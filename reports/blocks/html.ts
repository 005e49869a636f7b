import { formatCount, sum } from '../../platform/numbers.ts';
import { type Content, html } from '../html/markup.ts';
import { abridged, badge, command, folded, row, table } from '../html/parts.ts';
import { type Blocks, flattened, type Note, type Row, type Table } from './blocks.ts';

const MAX_ROWS = 12;

export function htmlOf(blocks: Blocks): Content {
  return flattened(blocks).map((block) => {
    switch (block.kind) {
      case 'table':
        return tableOf(block);
      case 'note':
        return noteOf(block);
      case 'command':
        return command(block.text);
      case 'listing':
        return html`<h4>What ${block.label}</h4><pre>${block.lines.join('\n')}</pre>`;
      default:
        return abridged(block.notes, MAX_ROWS, htmlOf);
    }
  });
}

const badgeOf = (tone: Row['tone'] = 'plain', word = '') =>
  badge(tone === 'quiet' || tone === 'strong' ? 'plain' : tone, word);

function noteOf({ text, tone, label, command: advice }: Note): Content {
  const paragraph = label ? html`<p>${badgeOf(tone, label)} ${text}</p>` : html`<p class="${tone}">${text}</p>`;
  return [paragraph, advice && command(advice)];
}

function tableOf({ headings, rows, isProse, isAbridged, badgeColumn, remarksHeading, telling }: Table): Content {
  const columns = [...headings.keys()].filter((column) => column > 0 && headings[column] !== badgeColumn);
  const first = telling?.map((heading) => headings.indexOf(heading)) ?? columns;
  const hasDrawings = rows.some(({ drawing }) => drawing);
  const arranged = (cells: readonly Content[], remark: Content, drawing: Content) => [
    cells[0],
    ...(remarksHeading ? [remark] : []),
    ...first.map((column) => cells[column]),
    ...(hasDrawings ? [drawing] : []),
    ...columns.filter((column) => !first.includes(column)).map((column) => cells[column]),
  ];
  const rowOf = ({ cells, remark, tone, boldColumn, drawing }: Row, className = '') => {
    // Beside the name, where a narrow screen cannot scroll them out of sight.
    const verdict = badgeColumn && html`${badgeOf(tone, cells[headings.indexOf(badgeColumn)])} `;
    const aside = remark && !remarksHeading && html` <span class="remark">· ${remark}</span>`;
    const figures = cells.map((cell, column): Content => (column === boldColumn ? html`<b>${cell}</b>` : cell));
    const contents = arranged(figures.with(0, [verdict, cells[0], aside]), badgeOf(tone, remark), drawing?.());
    return row(contents, badgeColumn || remarksHeading || !tone ? className : `${className} ${tone}`);
  };
  const shown = (some: readonly Row[], isShown: (child: Row) => unknown = () => true) =>
    table(
      arranged(headings, remarksHeading, ''),
      some.map((each) => [rowOf(each), each.children?.filter(isShown).map((child) => rowOf(child, 'nested'))]),
      isProse ? 'prose' : 'figures',
    );
  if (isAbridged) return abridged(rows, MAX_ROWS, shown);
  const children = sum(rows.map((each) => each.children?.length ?? 0));
  if (children <= MAX_ROWS) return shown(rows);
  // Those with a tone need attention, so they stay in sight.
  return [shown(rows, ({ tone }) => tone), folded(`All ${formatCount(rows.length + children)} rows`, shown(rows))];
}
