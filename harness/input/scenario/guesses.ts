import type { Findings } from '../document/findings.ts';

/** How `init` and `reproduce` mark a guess in a scenario, and `calibrate` in a profile. Users delete the comment. */
export const ASSUMED = 'Assumed: ';
export const A_GUESS = 'a guess';

const MARKED = new RegExp(`^ *# ${ASSUMED}(.*(?:\\n *#(?! ${ASSUMED}).*)*)|^(\\w+): *(\\S+) +# ${A_GUESS}\\b`, 'gm');

/** Notes each value that the file itself says is a guess. */
export function noteGuesses(text: string, file: string, findings: Findings): void {
  for (const [, comment, key, value] of text.matchAll(MARKED)) {
    const [sentence] = comment?.replace(/\s*\n *#\s*/g, ' ').split(/(?<=\.) (?=[A-Z])/) ?? [];
    const guess =
      sentence === undefined ? `${key}: ${value} is a guess` : `assumed: ${sentence.trim().replace(/\.$/, '')}`;
    findings.note('info', 'guessed-value', `${file}: ${guess}`);
  }
}
