const NUMBER = 'weighbridge/number';

/** JSON that keeps the numbers which plain JSON loses: the infinities, NaN and -0. */
export function toExactJson(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) => {
    if (Object.is(item, -0)) return { [NUMBER]: '-0' };
    return typeof item === 'number' && !Number.isFinite(item) ? { [NUMBER]: String(item) } : item;
  });
}

export function fromExactJson(text: string): unknown {
  if (!text.includes(NUMBER)) return JSON.parse(text);
  return JSON.parse(text, (_, item: unknown) =>
    typeof item === 'object' && item !== null && NUMBER in item ? Number(item[NUMBER]) : item,
  );
}
