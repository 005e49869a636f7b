#!/usr/bin/env node
// Compiling took a quarter of a short run. Node 20 can reuse compiled code only for a script, so the command is one.
import { createRequire } from 'node:module';

/** Set by the build. */
declare const COMMAND_SCRIPT: string;

// `import` would load every lazy part of these modules.
const load = createRequire(import.meta.url);
const { existsSync, readFileSync }: typeof import('node:fs') = load('node:fs');
const { cachedDataVersionTag }: typeof import('node:v8') = load('node:v8');
const { Script }: typeof import('node:vm') = load('node:vm');

const filename = load.resolve(COMMAND_SCRIPT);
/** The build writes it for the Node and the processor that it runs on. Elsewhere V8 compiles the script afresh. */
export const codeCache = `${filename}.${cachedDataVersionTag()}.cache`;
export const script = new Script(readFileSync(filename, 'latin1'), {
  filename,
  cachedData: existsSync(codeCache) ? readFileSync(codeCache) : undefined,
});

const command = {} as { exports: typeof import('./executable.ts') };
script.runInThisContext()(command, load, (name: string) => import(name), import.meta.url);
// Awaited here, so that a command that never ends cannot exit with 0.
const exitCode = await command.exports.exitCode;
process.exitCode ??= exitCode;
