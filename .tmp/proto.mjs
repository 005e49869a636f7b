import fs from 'node:fs';
import { build } from 'esbuild';
import { pageAssetsPlugin } from '../scripts/page-assets.mjs';

const r = await build({
  stdin: {
    contents: fs
      .readFileSync('harness/cli/executable.ts', 'utf8')
      .replace(/^#!.*/, '')
      .replace('tuneV8();\nconst', 'const')
      .replace(/const exitCode = await (.*);\n.*/, 'void $1.then(c=>{process.exitCode??=c});'),
    resolveDir: 'harness/cli',
    loader: 'ts',
  },
  bundle: true,
  external: ['tinypool', 'vitest'],
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  preserveSymlinks: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  plugins: [pageAssetsPlugin],
  write: false,
  define: { 'import.meta.url': 'importMetaUrl' },
  tsconfig: 'tsconfig.json',
  banner: { js: '(function(require,importMetaUrl){"use strict";' },
  footer: { js: '})' },
});
fs.writeFileSync('dist/cmd.js', r.outputFiles[0].text);
fs.writeFileSync(
  'dist/launch.js',
  `import {createRequire} from 'node:module';const require=createRequire(import.meta.url);const fs=require('fs'),vm=require('vm'),v8=require('v8');
const F=(process.env.F??'--interrupt-budget=250000 --no-turbo-loop-peeling --no-turbo-inline-array-builtins').split(' ');for(const f of F)if(f)v8.setFlagsFromString(f);
const c=new URL('cmd'+v8.cachedDataVersionTag()+'.cache',import.meta.url);
const s=new vm.Script(fs.readFileSync(new URL('cmd.js',import.meta.url),'latin1'),{filename:'cmd.js',cachedData:fs.existsSync(c)?fs.readFileSync(c):undefined});
if(s.cachedDataRejected!==false)process.on('exit',()=>{console.error('wrote');fs.writeFileSync(c,s.createCachedData())});
s.runInThisContext()(require,import.meta.url);`,
);
