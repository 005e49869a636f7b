import { formatSeconds } from '../../../platform/duration.ts';
import type { CheckWindow, Moment, MomentDecision, PodWeight, Timeline, View } from '../timeline.ts';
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
  const failed = open.filter(({ passed }) => !passed);
  const isDecidedHere = ({ atSeconds, fromSeconds }: CheckWindow) => (atSeconds ?? fromSeconds) === seconds;
  const failure = ({ description, outcome }: CheckWindow) => remark(`✗ ${description}: ${outcome}`, 'bad');
  const moments = momentsIn(timeline, view);
  return [
    element('h3', '', `At ${formatSeconds(seconds)}`),
    ...failed.filter(isDecidedHere).map(failure),
    ...events.map(({ description }) => remark(`Event: ${description}`)),
    ...(moments
      ? routeState(timeShown(seconds, timeline, checks), moments, view.pods)
      : [remark('Choose a route to see its reasons and annotation.')]),
    // These come last, so that they do not push the decision out of a phone's short panel.
    ...failed.filter((check) => !isDecidedHere(check)).map(failure),
    ...open.filter(({ passed }) => passed).map(({ description }) => remark(`✓ ${description}`)),
  ];
}

/** The step whose weights are the panel's: the one before, where a check failed just before they changed. */
export function weightStepAt(seconds: number, timeline: Timeline, view: View, checks: readonly CheckWindow[]): number {
  const step = stepAt(seconds, timeline);
  const moments = momentsIn(timeline, view) ?? [];
  const shown = inForceAt(timeShown(seconds, timeline, checks), moments);
  const [atStart, atEnd] = [step - 1, step].map((each) => inForceAt(endOf(each, timeline), moments));
  return shown && shown === atStart && shown !== atEnd ? step - 1 : step;
}

const momentsIn = ({ moments }: Timeline, { route }: View) => (route === undefined ? undefined : moments[route]);
const inForceAt = (seconds: number, moments: readonly Moment[]) =>
  moments.findLast(({ atSeconds }) => atSeconds <= seconds);
const endOf = (step: number, { fromSeconds, stepSeconds }: Timeline) => fromSeconds + (step + 1) * stepSeconds - 1e-6;

/** A line shows how a step ended, so the panel does too, except at the very moment of a failure. */
function timeShown(seconds: number, timeline: Timeline, checks: readonly CheckWindow[]): number {
  const isFailure = checks.some(({ passed, atSeconds }) => !passed && atSeconds === seconds);
  return isFailure ? seconds : endOf(stepAt(seconds, timeline), timeline);
}

function routeState(seconds: number, moments: readonly Moment[], pods: readonly string[]): Node[] {
  const moment = inForceAt(seconds, moments);
  if (!moment) return [remark('Nothing was recorded this early.')];
  const { atSeconds, untilSeconds, annotation, capacityReduction, decision, weights = [], warnings } = moment;
  const gap = `The report does not store this moment. The last stored one before it is at ${formatSeconds(atSeconds)}.`;
  return [
    ...(seconds > untilSeconds ? [remark(gap, 'warn')] : []),
    ...warnings.map((warning) => remark(warning, 'warn')),
    ...(decision
      ? reasonsOf(decision, pods)
      : [remark("No decision of Weighbridge's analyzer is in force."), weightList(weights, pods)]),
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

function weightList(weights: readonly PodWeight[], pods: readonly string[]): HTMLElement {
  const placeOf = (pod: string) => (pods.includes(pod) ? pods.indexOf(pod) : pods.length);
  const list = element('ul', 'reasons');
  for (const { pod, address = pod, weight, reason } of weights.toSorted((a, b) => placeOf(a.pod) - placeOf(b.pod))) {
    const mark = swatch(pods.includes(pod) ? placeOf(pod) : 'quiet');
    const name = element('b', '', pod);
    const subject = element('span', 'pod', name, ' ', address !== pod && element('code', 'quiet', address));
    const title = element('div', '', mark, subject, element('span', '', `weight ${weight}`));
    list.append(element('li', '', title, remark(reason ?? '')));
  }
  return list;
}

function reasonsOf({ atSeconds, reasons, scriptCalls = [] }: MomentDecision, pods: readonly string[]): Node[] {
  const calls = scriptCalls.map(({ action, message, stderr, failure }) =>
    remark([`Script: ${action}`, message, failure, stderr].filter(Boolean).join('\n'), failure ? 'warn' : 'quiet'),
  );
  return [heading(`The analyzer's decision at ${formatSeconds(atSeconds)}`), weightList(reasons, pods), ...calls];
}
