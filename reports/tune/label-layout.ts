/** `x` is in percent of the drawing's width, and `y` in pixels. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

/** On a phone, where the marks are most crowded. What is clear there is clear at any width. */
const PIXELS_PER_PERCENT = 3.5;
const MARK_PIXELS = 9;
const CLEARANCE_PIXELS = 14;
/** Where a label's centre may be, in pixels from its mark, in order of preference. */
const OFFSETS = [
  { dx: 13, dy: 0 },
  { dx: -13, dy: 0 },
  { dx: 0, dy: -13 },
  { dx: 0, dy: 13 },
] as const;

const pixelsBetween = (a: Point, b: Point) => Math.hypot((a.x - b.x) * PIXELS_PER_PERCENT, a.y - b.y);

/** Marks that overlap form a group, which is labelled at its first mark, on the side with the most room. */
export function labelledGroups<Mark extends Point>(marks: readonly Mark[]) {
  const groups: [Mark, ...Mark[]][] = [];
  for (const mark of marks) {
    const group = groups.find(([first]) => pixelsBetween(first, mark) < MARK_PIXELS);
    if (group) group.push(mark);
    else groups.push([mark]);
  }
  const taken: Point[] = [...marks];
  return groups.map((members) => {
    const [first] = members;
    const others = taken.filter((point) => point !== first);
    const best = OFFSETS.map((offset) => {
      const centre = { x: first.x + offset.dx / PIXELS_PER_PERCENT, y: first.y + offset.dy };
      const room = Math.min(CLEARANCE_PIXELS, ...others.map((other) => pixelsBetween(other, centre)));
      return { offset, centre, room };
    }).reduce((a, b) => (b.room > a.room ? b : a));
    taken.push(best.centre);
    return { members, x: first.x, y: first.y, ...best.offset };
  });
}
