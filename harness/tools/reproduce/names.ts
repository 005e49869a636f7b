/** Leaves room in a 63-character name for a pod's number. */
const LONGEST = 56;

/** Gives out names that Kubernetes takes, each only once. */
export class NameBook {
  private readonly taken = new Set<string>();

  /** The first of `candidates` that is free, or else the last with a number. */
  claim(...candidates: readonly string[]): string {
    const free = candidates.find((candidate) => !this.taken.has(candidate));
    let name = free ?? `${candidates.at(-1)}-2`;
    for (let copy = 3; this.taken.has(name); copy++) name = `${candidates.at(-1)}-${copy}`;
    this.taken.add(name);
    return name;
  }
}

/** An RFC 1123 label that is as near to the text as can be. */
export function labelOf(text: string, fallback: string): string {
  const plain = text.toLowerCase().replace(/[^a-z0-9-]+/g, '-');
  return /[a-z0-9](.*[a-z0-9])?/.exec(plain.slice(0, LONGEST))?.[0] ?? fallback;
}
