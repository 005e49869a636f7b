import { countOf } from '../../platform/wording.ts';
import { note, table } from '../blocks/blocks.ts';
import { htmlOf } from '../blocks/html.ts';
import { type Content, html } from '../html/markup.ts';
import { page } from '../html/page.ts';
import { abridged, badge, card, entry, folded, section } from '../html/parts.ts';
import {
  answersOf,
  closingNotes,
  describeSplit,
  describeVersion,
  gapList,
  historyTable,
  NOT_CHECKED,
  originOf,
  splitTable,
  titleOf,
} from './blocks.ts';
import { type Finding, type InspectedRoute, type InspectResult, SEVERITIES } from './result.ts';

const MAX_FINDINGS = 12;
const MAX_OPEN = 6;
const BARS = 'A bar shows the effective share, and a tick the declared one.';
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
  if (all.length > 0) yield section('Findings', card(findingList(all)));
  if (shown.length > 0) yield html`<h2>${shown.length === 1 ? 'Route' : 'Routes'}</h2>`;
  for (const [index, each] of shown.entries()) {
    yield routeEntry(
      each,
      shown.length <= MAX_OPEN || (index < MAX_OPEN && each.route.findings.some(needsAttention)),
      shown.length === 1,
    );
  }
  if (gaps.length > 0) yield section(NOT_CHECKED, card(htmlOf(gapList(gaps))));
  yield htmlOf(closingNotes(result));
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

function routeEntry({ id, title, route }: Shown, isOpen: boolean, isAlone: boolean): Content {
  const { rule, annotation, history, backends, findings, gaps } = route;
  const worst = SEVERITIES[worstRankOf(route)] ?? 'info';
  const summary = html`${worst === 'info' ? badge('good', 'ok') : BADGES[worst]}<b>${title}</b>
    <span class="gist">${describeSplit(route)}</span><span class="quiet">${gaps.length > 0 && 'partly checked'}</span>`;
  const answers = answersOf(route).map((cells) => ({ cells, boldColumn: 1 }));
  const versions = history.map(
    (each, index) =>
      html`<p class="quiet">${describeVersion(each, index)}</p><pre>${each.annotation ?? 'no annotation'}</pre>`,
  );
  return entry(id, isOpen, summary, [
    htmlOf([note(originOf(route), 'quiet'), splitTable(route), backends.length > 0 && note(BARS, 'quiet')]),
    // Those of a lone route stand just above it.
    findingList(isAlone ? findings.filter((finding) => !needsAttention(finding)) : findings),
    annotation !== null && htmlOf(table(['the annotation', 'answer', 'evidence'], answers, { isProse: true })),
    rule === 0 &&
      history.length > 1 && [htmlOf(historyTable(history)), folded(`The ${history.length} versions`, versions)],
    annotation !== null && folded('Raw annotation', html`<pre>${annotation}</pre>`),
    gaps.length > 0 && folded('To learn more', htmlOf(gapList(gaps))),
  ]);
}
