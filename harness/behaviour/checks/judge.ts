import { formatDuration } from '../../../platform/duration.ts';
import { countOf, listOf } from '../../../platform/wording.ts';
import type { FailOn } from '../../../reports/ci/suite.ts';
import type { CheckSubject, ExpectationResult } from '../../../reports/run/result.ts';
import { BLOCKING_CHECK } from '../../../reports/run/result.ts';
import { BLOCKING_CODES, entryFor } from '../../model/accept.ts';
import { type Recording, weightOfSubject } from '../../model/recording.ts';
import type { Expectation, Scenario, Subject, Window } from '../../model/scenario.ts';
import type { CheckKind, Verdict } from './check.ts';
import { noData } from './check.ts';
import { CHECKS } from './checks.ts';
import { type Measured, nameOfRival } from './measure.ts';

/** The scenario's checks in order, and then what fails any scenario. */
export function judgeAll(recording: Recording, failOn?: FailOn): ExpectationResult[] {
  return [
    ...recording.scenario.expectations.map((expectation) => judge(expectation, recording)),
    ...judgeBlockingWarnings(recording),
    ...judgeScript(recording),
    ...(failOn === 'warning' ? [judgeWarnings(recording)] : []),
  ];
}

function judge(expectation: Expectation, recording: Recording): ExpectationResult {
  const { check, fields, line, fromMs, untilMs } = expectation;
  const kind = CHECKS[check] as CheckKind;
  const { passed, observed, saw, atMs } = verdictOn(kind, expectation, recording);
  const from = fromMs > 0 ? ` from ${formatDuration(fromMs)}` : '';
  const until = untilMs < recording.scenario.durationMs ? ` until ${formatDuration(untilMs)}` : '';
  return {
    description: kind.title(fields) + describeSubject(fields) + from + until,
    check,
    line,
    subject: subjectOf(kind, expectation.subject),
    fromSeconds: fromMs / 1000,
    untilSeconds: untilMs / 1000,
    passed,
    expected: kind.expected(fields),
    observed,
    saw,
    atSeconds: atMs === undefined ? undefined : atMs / 1000,
    explanation:
      passed || atMs === undefined || observed === null
        ? undefined
        : explain(kind, expectation.subject, atMs, recording),
  };
}

/** Such as ` of canary on rule 1 of chat ÷ stable`. */
function describeSubject({ pod, backend, route, rule, versus }: Measured): string {
  const member = pod ?? backend;
  const routeName = route && (route.namespace === 'default' ? route.name : `${route.namespace}/${route.name}`);
  const onRoute = route ? ` on ${rule === undefined ? '' : `rule ${rule} of `}${routeName}` : '';
  return `${member ? ` of ${member}` : ''}${onRoute}${versus ? ` ÷ ${nameOfRival(versus)}` : ''}`;
}

function verdictOn(kind: CheckKind, { fields, fromMs, untilMs }: Expectation, recording: Recording): Verdict {
  const judgeIn = (window: Window) => kind.judge(fields, window, recording);
  const gaps = kind
    .gaps(fields, { fromMs, untilMs }, recording)
    .map((gap) => ({ ...gap, fromMs: Math.max(gap.fromMs, fromMs), untilMs: Math.min(gap.untilMs, untilMs) }));
  const whole = gaps.find((gap) => gap.fromMs === fromMs && gap.untilMs === untilMs);
  if (whole) return noData(whole.why);

  const parts = gaps.filter((gap) => gap.untilMs - gap.fromMs > recording.slackMs).sort((a, b) => a.fromMs - b.fromMs);
  const [first] = parts;
  if (!first) return judgeIn({ fromMs, untilMs });
  const isInGap = (atMs = Infinity) => parts.some((gap) => atMs >= gap.fromMs && atMs < gap.untilMs);
  // One moment is enough for `eventually`, so long as it was observed. Otherwise only a failure outside the gaps stands.
  const windows = fields.eventually ? between(parts, { fromMs, untilMs }) : [{ fromMs, untilMs }];
  const verdicts = windows.map(judgeIn);
  const decided = fields.eventually
    ? (verdicts.find(({ passed }) => passed) ?? verdicts.find(({ observed }) => observed !== null))
    : verdicts.find(({ passed, observed, atMs }) => !passed && observed !== null && !isInGap(atMs));
  const span = `from ${formatDuration(first.fromMs)} until ${formatDuration(first.untilMs)}`;
  return decided ?? { passed: false, observed: null, saw: `no data ${span}: ${first.why}`, atMs: first.fromMs };
}

/** What is left of a window without these gaps, which are in order. */
function between(gaps: readonly Window[], { fromMs, untilMs }: Window): Window[] {
  const left: Window[] = [];
  let startMs = fromMs;
  for (const gap of [...gaps, { fromMs: untilMs, untilMs }]) {
    if (gap.fromMs > startMs) left.push({ fromMs: startMs, untilMs: gap.fromMs });
    startMs = Math.max(startMs, gap.untilMs);
  }
  return left;
}

function subjectOf({ spansRules }: CheckKind, { route, rule, pod, backend }: Subject): CheckSubject | undefined {
  const isMember = pod !== undefined || backend !== undefined;
  if (!route && !isMember) return undefined;
  return { route, rule: rule ?? (spansRules || isMember ? undefined : 0), pod, backend };
}

/** What the analyzer last said of the check's subject. */
function explain(kind: CheckKind, subject: Subject, atMs: number, recording: Recording) {
  const { route } = subject;
  const decidedMs = Math.max(0, atMs - recording.scenario.world.annotationDelay);
  const decision = route && recording.decisionsOn(route).findLast((made) => made.atMs <= decidedMs);
  if (!decision) return undefined;
  const member = weightOfSubject(decision, subject);
  const said = kind.explain?.(decision) ?? (member && `${member.pod} ${member.reason}`);
  return said && `analyzer at ${formatDuration(decision.atMs)}: ${said}`;
}

/** The start of a result that no line of the scenario asks for. */
function ofWholeRun(description: string, check: string, { durationMs }: Scenario) {
  return { description, check, line: 1, fromSeconds: 0, untilSeconds: durationMs / 1000 };
}

/** Each fails the scenario, unless it is accepted or a `notice` check asks for it. */
function judgeBlockingWarnings({ scenario, notices }: Recording): ExpectationResult[] {
  const askedFor = new Set(scenario.expectations.map(({ needs }) => needs.allowedNotice));
  return notices
    .list()
    .filter(({ level, code }) => level === 'warning' && BLOCKING_CODES.includes(code) && !askedFor.has(code))
    .map((notice) => ({
      ...ofWholeRun(`${notice.code}${notice.subject ? ` ${notice.subject}` : ''}`, BLOCKING_CHECK, scenario),
      passed: false,
      expected: 'no such warning',
      observed: notice.count,
      saw: notice.message,
      atSeconds: notice.atSeconds,
      explanation: `fix it, or if you know that it does no harm, add this under accept:\n${entryFor(notice)}`,
    }));
}

/** A failure that no check allows for fails the scenario. */
function judgeScript({ scenario, scriptFailures }: Recording): ExpectationResult[] {
  if (!scriptFailures) return [];
  const { count, first } = scriptFailures;
  const [cause] = first.message.split('\n');
  const failures = count === 1 ? 'a failure' : `${count} failures, the first`;
  return [
    {
      ...ofWholeRun('the custom script', 'script', scenario),
      passed: false,
      expected: 'no failure',
      observed: count,
      saw: `${failures} at ${formatDuration(first.atMs)}: ${cause}`,
      atSeconds: first.atMs / 1000,
      explanation: first.message.slice(`${cause}\n`.length) || undefined,
    },
  ];
}

/** As a check of its own, so that every report gives the same verdict. */
function judgeWarnings({ scenario, notices }: Recording): ExpectationResult {
  const warnings = notices.list().filter(({ level }) => level === 'warning');
  const codes = listOf([...new Set(warnings.map(({ code }) => code))], 'and');
  return {
    ...ofWholeRun('warnings', 'warnings', scenario),
    passed: warnings.length === 0,
    expected: 'none, as --fail-on warning asks',
    observed: warnings.length,
    saw: warnings.length === 0 ? 'none' : `${countOf(warnings.length, 'warning')}: ${codes}`,
    explanation: warnings.map(({ message }) => message.split('\n')[0]).join('\n') || undefined,
  };
}
