import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A file of the reference data that sits beside the checkout. Throws when it is missing, so nothing skips. */
export function sharedPath(relativePath: string): string {
  const path = fileURLToPath(new URL(`../../shared/${relativePath}`, import.meta.url));
  if (!existsSync(path)) throw new Error(`this needs the reference data in ../shared, but ${path} is missing`);
  return path;
}
