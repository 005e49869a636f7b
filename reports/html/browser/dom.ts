import { printableLines } from '../../text/printable.ts';
import type { Color } from '../timeline.ts';

type Child = Node | string | false | undefined;

/** Strings become text, never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className = '', ...children: Child[]) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) if (child) made.append(typeof child === 'string' ? printableLines(child) : child);
  return made;
}

export function button(className: string, onPress: () => void, ...children: Child[]): HTMLButtonElement {
  const made = element('button', className, ...children);
  made.addEventListener('click', onPress);
  return made;
}

const variableOf = (color: Color | string) => (typeof color === 'number' ? `--series-${color}` : `--${color}`);

/** As `#rrggbb`, in the present theme. */
export const paint = (color: Color | 'rule') =>
  getComputedStyle(document.documentElement).getPropertyValue(variableOf(color)).trim();

export function swatch(color: Color, isDashed = false): HTMLElement {
  const made = element('i', isDashed ? 'swatch dashed' : 'swatch');
  made.style.color = `var(${variableOf(color)})`;
  return made;
}
