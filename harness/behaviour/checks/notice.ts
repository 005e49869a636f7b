import * as z from 'zod';
import { type Bounds, boundProblems, COUNTS } from './bounds.ts';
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
  description: 'How many notices of a code were given. With no bounds, at least 1.',
  fields: { code: z.enum(CODES).describe('The code of the notice.'), ...COUNTS.fields },
  problems: (check) => boundProblems(boundsOf(check)),
  title: ({ code }) => `notices of ${code}`,
  expected: (check) => COUNTS.expected(boundsOf(check)),
  needs: ({ code, max }) => (max === 0 ? {} : { allowedNotice: code }),
  judge: (check, window, { notices }) => COUNTS.verdict(notices.countIn(window, check.code), boundsOf(check)),
});
