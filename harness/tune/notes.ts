import type { Conclusion } from './advice.ts';
import { isAvailableInF5, throttles } from './candidates.ts';
import type { Plan } from './plan.ts';
import { beats, goodputOf, isRepeated, ranked } from './standings.ts';
import { didThrottle } from './verdict.ts';

const REPEATED =
  'every seed gave the same run, so there is no interval and no clear winner; give the load a rate, or sizes that vary';

/** What the reader should know before trusting the figures. */
export function notesOf({ scenarios, seeds }: Plan, { standings, leader, verdict }: Conclusion): string[] {
  const notes = scenarios.flatMap((scenario, index) => {
    const repeated = isRepeated(leader.runs[index] ?? []) ? [REPEATED] : [];
    return [...scenario.notes, ...repeated].map((note) => `${scenario.name}: ${note}`);
  });
  if (seeds === 1) notes.push('one seed shows what happened once, but gives no interval and so no clear winner');

  const throttling = standings.filter(throttles);
  if (verdict !== 'not-needed' && throttling.length > 0 && !throttling.some(didThrottle)) {
    notes.push('the ladder never rose: the pods did not queue for long, or the metric sources cannot show it');
  }
  const [ours] = ranked(standings.filter((standing) => !isAvailableInF5(standing)));
  if (ours?.meetsObjective && (!leader.meetsObjective || beats(ours, leader))) {
    const goodput = `${goodputOf(ours).toFixed(1)}% goodput`;
    notes.push(
      `${ours.id} did better than any of F5's settings, with ${goodput}, but is not available in F5's product`,
    );
  }
  return notes;
}
