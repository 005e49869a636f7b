/** Control characters, line separators, and the marks that reorder text on screen. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** One line that a terminal shows and does not obey. The escapes are JSON's, so compact JSON keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}
