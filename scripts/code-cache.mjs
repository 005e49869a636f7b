// Runs the built command on this process's arguments, and keeps the code that V8 compiled for it.
import { renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

// V8 marks compiled code with its flags, and the launcher reads it before the command sets any.
createRequire(import.meta.url)('node:v8').setFlagsFromString = () => {};

const { codeCache, script } = await import('../dist/weighbridge.js');
const draft = `${codeCache}.${process.pid}.tmp`;
writeFileSync(draft, script.createCachedData());
renameSync(draft, codeCache);
