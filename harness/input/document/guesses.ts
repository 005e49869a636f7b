import type { Findings } from './findings.ts';

/** How `init` and `reproduce` mark a guess in a scenario, and `calibrate` in a profile. Users delete the comment. */
export const ASSUMED = 'Assumed: ';
/** How `reproduce` marks what a dump has and its scenario lacks. Every run warns of it. */
export const NOT_REPRODUCED = 'Not reproduced: ';
export const A_GUESS = 'a guess';

const MARKED = new RegExp(`^ *# ${ASSUMED}(.*(?:\\n *#(?! ${ASSUMED}).*)*)|^ *(\\w+): *(\\S+) +# ${A_GUESS}\\b`, 'gm');

const LEFT_OUT = new RegExp(`^# ${NOT_REPRODUCED}(.*(?:\\n#(?! ${NOT_REPRODUCED}).*)*)`, 'gm');

/** Notes each value that the file itself says is a guess, and warns of what it says is left out. */
export function noteGuesses(text: string, file: string, findings: Findings): void {
  for (const [, comment = ''] of text.matchAll(LEFT_OUT)) {
    const subject = comment.replace(/\s*\n#\s*/g, ' ').trim();
    findings.note('warning', 'not-modelled', `${file}: not reproduced: ${subject}`, { subject });
  }
  for (const [, comment, key, value] of text.matchAll(MARKED)) {
    const [sentence] = comment?.replace(/\s*\n *#\s*/g, ' ').split(/(?<=\.) (?=[A-Z])/) ?? [];
    const guess =
      sentence === undefined ? `${key}: ${value} is a guess` : `assumed: ${sentence.trim().replace(/\.$/, '')}`;
    findings.note('info', 'guessed-value', `${file}: ${guess}`);
  }
}
