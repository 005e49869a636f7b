import { agree, describeAnswer, differingKeys, sameValue, sameValues, valuesOf } from './answer.ts';
import type { Query } from './query-generator.ts';
import type { Answers, Trial, Twins } from './twins.ts';
import { differencesFor } from './version-differences.ts';

const RANKINGS = ['topk', 'bottomk'];

export interface Verdict {
  /** How the two agree, why they may differ, or `wrong`. */
  readonly name: string;
  readonly detail?: string;
}

export async function judge(twins: Twins, query: Query, atMs: number): Promise<Verdict> {
  const answers = await twins.ask(query.text, atMs);
  if (matches(query, answers)) {
    if (answers.real.type === 'error') return { name: 'error in both' };
    return { name: answers.real.series.length > 0 ? 'same' : 'same and empty' };
  }
  const trial = innermostMismatch(await tryParts(twins, query, atMs));
  const difference = differencesFor(twins.real.majorVersion).find(({ explains }) => explains?.(trial));
  if (difference) return { name: difference.name };
  if (isDateOfNoTime(trial)) return { name: 'date of no time' };
  // Prometheus may break a tie otherwise inside a subquery, or when it is asked again.
  const unrepeatable = trial.query.root === 'subquery' || matches(trial.query, trial);
  if (isTie(trial) || (unrepeatable && holdsTie(trial))) return { name: 'tie' };
  if (hasRoundedOperand(trial)) return { name: 'rounding' };
  const { embedded, real } = trial;
  const sides = `embedded: ${describeAnswer(embedded, real)}\n  real: ${describeAnswer(real, embedded)}`;
  return { name: 'wrong', detail: `${trial.query.text} at ${trial.atMs / 1000}s\n  ${sides}` };
}

function matches({ root }: Query, { embedded, real }: Answers): boolean {
  return agree(embedded, real) && (!root.startsWith('sort') || sameValues(valuesOf(embedded), valuesOf(real)));
}

async function tryParts(twins: Twins, query: Query, atMs: number): Promise<Trial> {
  const answers = await twins.ask(query.text, atMs);
  const timesMs = operandTimesMs(query, atMs);
  const parts = query.operands.flatMap((operand) => timesMs.map((timeMs) => tryParts(twins, operand, timeMs)));
  return { ...answers, query, atMs, operands: await Promise.all(parts) };
}

function operandTimesMs({ window }: Query, atMs: number): number[] {
  if (!window?.stepMs) return [atMs];
  const { rangeMs, stepMs, endMs } = window;
  const [before, last] = [endMs(atMs) - rangeMs, endMs(atMs)].map((ms) => Math.floor(ms / stepMs));
  return Array.from({ length: last - before }, (_, index) => (before + 1 + index) * stepMs);
}

function innermostMismatch(trial: Trial): Trial {
  const operand = trial.operands.find((each) => !matches(each.query, each));
  return operand ? innermostMismatch(operand) : trial;
}

/** Go leaves it to the processor what integer NaN or a value past 64 bits becomes. We answer NaN. */
function isDateOfNoTime({ query, operands, embedded, real }: Trial): boolean {
  if (!/^(minute|hour|day|month|year)/.test(query.root) || operands.length === 0) return false;
  const timeless = valuesOf(operands[0].real).filter((seconds) => !(Math.abs(seconds) < 2 ** 63)).length;
  const unanswered = valuesOf(embedded).filter(Number.isNaN).length;
  return timeless > 0 && unanswered === timeless && differingKeys(embedded, real).length === timeless;
}

/** Both kept the same values, and each kept only series that it was given. */
function isTie({ query, operands, embedded, real }: Trial): boolean {
  if (!RANKINGS.includes(query.root) || embedded.type !== real.type) return false;
  const given = new Map(operands[1].real.series.map(({ key, points }) => [key, points[0].value]));
  const kept = [...embedded.series, ...real.series];
  const [ours, theirs] = [embedded, real].map((answer) => [...Float64Array.from(valuesOf(answer)).sort()]);
  return (
    sameValues(ours, theirs) &&
    kept.every(({ key, points }) => given.has(key) && sameValue(given.get(key), points[0].value))
  );
}

/** Some `topk` or `bottomk` in it kept one series and dropped another of the same value. */
function holdsTie({ query, operands, real }: Trial): boolean {
  if (operands.some(holdsTie)) return true;
  if (!RANKINGS.includes(query.root)) return false;
  const kept = new Set(real.series.map(({ key }) => key));
  return operands[1].real.series.some(({ key, points }) => !kept.has(key) && valuesOf(real).includes(points[0].value));
}

/** The two were given operands that agree, but not to the last bit, which `floor`, `==` or `tan` can magnify. */
function hasRoundedOperand({ operands }: Trial): boolean {
  return operands.some(({ embedded, real }) => !agree(embedded, real, 0));
}
