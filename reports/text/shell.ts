import { printable } from './printable.ts';

export function quoteForShell(word: string): string {
  if (/^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word)) return word;
  if (printable(word) === word) return `'${word.replaceAll("'", "'\\''")}'`;
  // Only $'...' can spell a control character without holding one.
  const escaped = [...word].map((character) =>
    printable(character) === character && !"'\\".includes(character)
      ? character
      : Buffer.from(character).toString('hex').replace(/../g, '\\x$&'),
  );
  return `$'${escaped.join('')}'`;
}
