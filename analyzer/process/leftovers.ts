import { readdirSync, readFileSync } from 'node:fs';

/** Whether a process has outlived its parent, and so fallen to the container's first one, which started us too. */
export function hasLeftovers(): boolean {
  return readdirSync('/proc').some(
    (name) => /^\d+$/.test(name) && Number(name) !== process.pid && parentOf(name) === 1,
  );
}

function parentOf(processId: string): number | undefined {
  try {
    return Number(/^PPid:\s*(\d+)$/m.exec(readFileSync(`/proc/${processId}/status`, 'utf8'))?.[1]);
  } catch {
    // It has ended since the listing.
    return undefined;
  }
}
