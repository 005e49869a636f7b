import { formatSeconds } from '../../text/figures.ts';
import type { CheckWindow, Moment, MomentDecision, Timeline, View } from '../timeline.ts';
import { element, swatch } from './dom.ts';
import { stepAt } from './span.ts';

const heading = (text: string) => element('h4', '', text);
const remark = (text: string, tone = 'quiet') => element('p', `lines ${tone}`, text);

/** What was going on at one time: events and checks, the analyzer's reasons, and the raw annotation. */
export function momentAt(seconds: number, timeline: Timeline, view: View, checks: readonly CheckWindow[]): Node[] {
  const events = timeline.events.filter(
    ({ atSeconds, untilSeconds = atSeconds + timeline.stepSeconds }) => atSeconds <= seconds && seconds < untilSeconds,
  );
  const open = checks.filter(
    ({ fromSeconds, untilSeconds, atSeconds }) =>
      atSeconds === seconds || (fromSeconds <= seconds && seconds < untilSeconds),
  );
  // A line shows how a step ended, so the panel does too, except at the very moment of a failure.
  const stepEnd = timeline.fromSeconds + (stepAt(seconds, timeline) + 1) * timeline.stepSeconds - 1e-6;
  const heldAt = open.some(({ passed, atSeconds }) => !passed && atSeconds === seconds) ? seconds : stepEnd;
  const moments = view.route === undefined ? undefined : timeline.moments[view.route];
  return [
    element('h3', '', `At ${formatSeconds(seconds)}`),
    ...open
      .filter(({ passed }) => !passed)
      .map(({ description, outcome }) => remark(`✗ ${description}: ${outcome}`, 'bad')),
    ...events.map(({ description }) => remark(`Event: ${description}`)),
    ...(moments ? held(heldAt, moments, view.pods) : [remark('Choose a route to see its reasons and annotation.')]),
    ...open.filter(({ passed }) => passed).map(({ description }) => remark(`✓ ${description}`)),
  ];
}

function held(seconds: number, moments: readonly Moment[], pods: readonly string[]): Node[] {
  const moment = moments.findLast(({ atSeconds }) => atSeconds <= seconds);
  if (!moment) return [remark('Nothing was recorded this early.')];
  const { atSeconds, untilSeconds, annotation, capacityReduction, decision, warnings } = moment;
  const gap = `This moment was not kept. Here is the last before it, at ${formatSeconds(atSeconds)}.`;
  return [
    ...(seconds > untilSeconds ? [remark(gap, 'warn')] : []),
    ...warnings.map((warning) => remark(warning, 'warn')),
    ...(decision ? reasonsOf(decision, pods) : [remark("No decision of Weighbridge's analyzer is in force.")]),
    heading(`Capacity reduction: ${capacityReduction}%`),
    ...(decision?.reductionReason ? [remark(decision.reductionReason)] : []),
    heading('Raw annotation'),
    annotation === null ? remark('None, so the declared split holds.') : rawText(annotation),
  ];
}

/** Lines break after commas, where they can, and not inside a number. */
function rawText(annotation: string): HTMLElement {
  const text = element('pre', 'annotation');
  for (const piece of annotation.split(/(?<=,)/)) text.append(element('span', '', piece), element('wbr'));
  return text;
}

function reasonsOf({ atSeconds, reasons, scriptCalls = [] }: MomentDecision, pods: readonly string[]): Node[] {
  const placeOf = (pod: string) => (pods.includes(pod) ? pods.indexOf(pod) : pods.length);
  const list = element('ul', 'reasons');
  for (const { pod, address = pod, weight, reason } of reasons.toSorted((a, b) => placeOf(a.pod) - placeOf(b.pod))) {
    const mark = swatch(pods.includes(pod) ? placeOf(pod) : 'quiet');
    const title = element(
      'div',
      '',
      mark,
      element('b', '', pod),
      address !== pod && element('code', 'quiet', address),
      element('span', '', `weight ${weight}`),
    );
    list.append(element('li', '', title, remark(reason)));
  }
  const calls = scriptCalls.map(({ action, message, stderr, failure }) =>
    remark([`Script: ${action}`, message, failure, stderr].filter(Boolean).join('\n'), failure ? 'warn' : 'quiet'),
  );
  return [heading(`The analyzer's decision at ${formatSeconds(atSeconds)}`), list, ...calls];
}
