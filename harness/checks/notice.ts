import * as z from 'zod';
import { type Bounds, COUNTS } from './bounds.ts';
import { defineCheck } from './check.ts';

/** A closed list, since `max: 0` of a misspelt code could never fail. */
const CODES = [
  // The analyzer's
  'DataSourceFailed',
  'EventRefused',
  'IntelligentLBOff',
  'InvalidSpec',
  'MetricsMissing',
  'ReconcileFailed',
  'RouteClaimed',
  'RouteNotFound',
  'ScriptFailed',
  'ServiceNotFound',
  'StatusRefused',
  'TotalTooSmall',
  'UnsupportedScript',
  'WriteFailed',
  // The ingress's
  'bad-annotation',
  'bad-weight',
  'missing-member',
  'no-member',
  'stale-address',
  // The scenario's and the load's
  'backend-not-a-service',
  'data-source-allowed',
  'data-source-redirected',
  'declared-weights-overridden',
  'kind-misspelt',
  'kinds-passed-over',
  'machine-busy',
  'metrics-unseen',
  'no-analyzer',
  'no-target',
  'pod-not-in-window',
  'too-long',
  'trace-cut-short',
  'trace-rows',
  'watch-failed',
] as const;

const boundsOf = ({ min, max }: Bounds): Bounds => (min === undefined && max === undefined ? { min: 1 } : { min, max });

export const notice = defineCheck({
  fields: { code: z.enum(CODES), ...COUNTS.fields },
  problems: (check) => COUNTS.problems(boundsOf(check)),
  subject: ({ code }) => `notices of ${code}`,
  expected: (check) => COUNTS.expected(boundsOf(check)),
  judge: (check, window, { notices }) => COUNTS.verdict(notices.countIn(window, check.code), boundsOf(check)),
});
