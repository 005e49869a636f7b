import { formatDuration } from '../../../platform/duration.ts';
import { routeId } from '../../../platform/routes.ts';
import type { ExpectationResult } from '../../../reports/run/result.ts';
import { type Recording, weightOfSubject } from '../../model/recording.ts';
import type { Expectation, Subject } from '../../model/scenario.ts';
import type { CheckKind } from './check.ts';
import { CHECKS } from './checks.ts';

/** The scenario's checks in order, and then what fails any scenario. */
export function judgeAll(recording: Recording): ExpectationResult[] {
  return [
    ...recording.scenario.expectations.map((expectation) => judge(expectation, recording)),
    ...judgeScript(recording),
  ];
}

function judge(expectation: Expectation, recording: Recording): ExpectationResult {
  const { check, fields, line, fromMs, untilMs } = expectation;
  const kind = CHECKS[check] as CheckKind;
  const { passed, observed, saw, atMs } = kind.judge(fields, expectation, recording);
  const from = fromMs > 0 ? ` from ${formatDuration(fromMs)}` : '';
  const until = untilMs < recording.scenario.durationMs ? ` until ${formatDuration(untilMs)}` : '';
  return {
    description: kind.title(fields) + from + until,
    check,
    line,
    fromSeconds: fromMs / 1000,
    untilSeconds: untilMs / 1000,
    passed,
    expected: kind.expected(fields),
    observed,
    saw,
    atSeconds: atMs === undefined ? undefined : atMs / 1000,
    explanation: passed || atMs === undefined ? undefined : explain(kind, expectation.subject, atMs, recording),
  };
}

/** What the analyzer last said of the check's subject. */
function explain(kind: CheckKind, subject: Subject, atMs: number, { decisions, scenario }: Recording) {
  const { route } = subject;
  const decidedMs = Math.max(0, atMs - scenario.world.annotationDelay);
  const decision =
    route && decisions.findLast((made) => made.atMs <= decidedMs && routeId(made.route) === routeId(route));
  if (!decision) return undefined;
  const member = weightOfSubject(decision, subject);
  const said = kind.explain?.(decision) ?? (member && `${member.pod} ${member.reason}`);
  return said && `analyzer at ${formatDuration(decision.atMs)}: ${said}`;
}

/** A failure that no check allows for fails the scenario. */
function judgeScript({ scenario, scriptFailures }: Recording): ExpectationResult[] {
  if (!scriptFailures) return [];
  const { count, first } = scriptFailures;
  const [cause] = first.message.split('\n');
  const failures = count === 1 ? 'a failure' : `${count} failures, the first`;
  return [
    {
      description: 'the custom script',
      check: 'script',
      line: 1,
      fromSeconds: 0,
      untilSeconds: scenario.durationMs / 1000,
      passed: false,
      expected: 'no failure',
      observed: count,
      saw: `${failures} at ${formatDuration(first.atMs)}: ${cause}`,
      atSeconds: first.atMs / 1000,
      explanation: first.message.slice(`${cause}\n`.length) || undefined,
    },
  ];
}
