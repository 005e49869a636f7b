import { countOf } from '../../platform/wording.ts';
import { type Content, html } from '../html/markup.ts';
import { page } from '../html/page.ts';
import { abridged, badge, command, entry, folded, row, section, table } from '../html/parts.ts';
import { historyTable } from './page-history.ts';
import { splitTable } from './page-split.ts';
import { type Finding, type Gap, type InspectedRoute, type InspectResult, SEVERITIES } from './result.ts';
import { closingNotes, describeSplit, NOT_CHECKED, titleOf } from './wording.ts';

const MAX_FINDINGS = 12;
const MAX_OPEN = 6;
const BADGES = { error: badge('bad', 'error'), warning: badge('warn', 'warning'), info: badge('plain', 'note') };

interface Shown {
  readonly id: string;
  readonly title: string;
  readonly route: InspectedRoute;
}

const rankOf = ({ severity }: Finding) => SEVERITIES.indexOf(severity);
const needsAttention = ({ severity }: Finding) => severity !== 'info';
const worstRankOf = ({ findings }: InspectedRoute) =>
  findings.reduce((worst, finding) => Math.min(worst, rankOf(finding)), SEVERITIES.indexOf('info'));

/** The report of `inspect`: what is wrong, and then each route, the worst first. */
export function inspectPage(result: InspectResult): Iterable<string> {
  const { error, warning } = result.counts;
  const routes = countOf(result.routes.filter(({ rule }) => rule === 0).length, 'route');
  const found = [error > 0 && countOf(error, 'error'), warning > 0 && countOf(warning, 'warning')].filter(Boolean);
  const heading = {
    command: 'inspect',
    tone: error > 0 ? 'bad' : warning > 0 ? 'warn' : 'good',
    verdict: `${found.join(' and ') || 'No error or warning'} in ${routes}`,
    scope:
      "Read from a dump: no analyzer ran, neither ours nor F5's. " +
      'An effective split assumes that the ingress reads the annotation as it was written.',
  } as const;
  return page(heading, sections(result));
}

function* sections(result: InspectResult): Generator<Content> {
  const { routes, findings, gaps } = result;
  const shown = routes
    .map((route, index): Shown => ({ id: `route-${index + 1}`, title: titleOf(route, routes[index + 1]), route }))
    .sort((a, b) => worstRankOf(a.route) - worstRankOf(b.route));
  const all = [
    ...shown.flatMap(({ id, title, route }) =>
      route.findings.filter(needsAttention).map((each) => ({ ...each, subject: html`<a href="#${id}">${title}</a>` })),
    ),
    ...findings,
  ];
  if (all.length > 0) yield section('Findings', html`<div class="card">${findingList(all)}</div>`);
  if (shown.length > 0) yield html`<h2>${shown.length === 1 ? 'Route' : 'Routes'}</h2>`;
  for (const [index, each] of shown.entries()) {
    yield routeEntry(
      each,
      shown.length <= MAX_OPEN || (index < MAX_OPEN && each.route.findings.some(needsAttention)),
      shown.length === 1,
    );
  }
  if (gaps.length > 0) {
    yield section(NOT_CHECKED, html`<div class="card">${gapList(gaps)}</div>`);
  }
  yield abridged(closingNotes(result), MAX_FINDINGS, (some) => some.map((note) => html`<p class="quiet">${note}</p>`));
}

function findingList(findings: readonly (Finding & { subject?: Content })[]): Content {
  const items = findings
    .toSorted((a, b) => rankOf(a) - rankOf(b))
    .map(
      ({ severity, subject, message, code }) => html`<li>${BADGES[severity]}
        <span>${subject && html`<b>${subject}</b>: `}${message} <code class="quiet">${code}</code></span></li>`,
    );
  return abridged(items, MAX_FINDINGS, (some) => html`<ul class="findings">${some}</ul>`);
}

function gapList(gaps: readonly Gap[]): Content {
  return abridged(gaps, MAX_FINDINGS, (some) => some.map((gap) => html`<p>${gap.message}</p>${command(gap.command)}`));
}

function routeEntry({ id, title, route }: Shown, isOpen: boolean, isAlone: boolean): Content {
  const { source, analyzers, annotation, keys, scope, numberTypes, evidence, findings, gaps } = route;
  const worst = SEVERITIES[worstRankOf(route)] ?? 'info';
  const summary = html`${worst === 'info' ? badge('good', 'ok') : BADGES[worst]}<b>${title}</b>
    <span class="gist">${describeSplit(route)}</span><span class="quiet">${gaps.length > 0 && 'partly checked'}</span>`;
  const answers = [
    row(['Keys', html`<b>${keys}</b>`, evidence.keys]),
    row(['Scope', html`<b>${scope}</b>`, evidence.scope]),
    row(['Numbers', html`<b>${numberTypes.join(', ') || 'undetermined'}</b>`, evidence.numberTypes]),
  ];
  return entry(id, isOpen, summary, [
    html`<p class="quiet">${[source, ...analyzers.map((analyzer) => `analyzer ${analyzer}`)].join(' · ')}</p>`,
    splitTable(route),
    // Those of a lone route stand just above it.
    findingList(isAlone ? findings.filter((finding) => !needsAttention(finding)) : findings),
    annotation !== null && table(['The annotation', 'Answer', 'Evidence'], answers, 'prose'),
    route.rule === 0 && historyTable(route.history),
    annotation !== null && folded('Raw annotation', html`<pre>${annotation}</pre>`),
    gaps.length > 0 && folded('To learn more', gapList(gaps)),
  ]);
}
