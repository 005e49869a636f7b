import { setFlagsFromString } from 'node:v8';

/**
 * Node 20 spends a third of a run's CPU time optimising, much of it on code that runs once a cycle. With these it
 * waits longer and builds less. No result depends on them.
 */
const FLAGS = ['--interrupt-budget=250000', '--no-turbo-loop-peeling', '--no-turbo-inline-array-builtins'];
/** Flags come and go with V8's versions, and it complains of one that it does not know. */
const MEASURED_VERSION = '11.3.';

/** For the command's own process, never for a program that imports the API. */
export function tuneV8(): void {
  if (process.versions.v8.startsWith(MEASURED_VERSION)) for (const flag of FLAGS) setFlagsFromString(flag);
}
