import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const TYPES = join(ROOT, 'dist/types');
const CONFIG = join(ROOT, 'tsconfig.types.json');
const IMPORT = /(from |import ?\(?)['"]([^'"]+)['"]/g;

const declarationOf = (source) => source.replace(/\.ts$/, '.d.ts');

function emitTo(folder) {
  const tsc = join(createRequire(import.meta.url).resolve('typescript/package.json'), '../bin/tsc');
  // Standard output is kept for npm, which may print JSON.
  const options = { stdio: ['ignore', process.stderr, process.stderr] };
  const { status } = spawnSync(process.execPath, [tsc, '--project', CONFIG, '--outDir', folder], options);
  if (status !== 0) throw new Error('tsc could not write the declarations');
}

/** The compiler declares all that the entries run. Only what their declarations name is shipped. */
function copyReached(folder, entries) {
  const reached = new Set(entries.map(declarationOf));
  for (const name of reached) {
    const text = readFileSync(join(folder, name), 'utf8').replace(IMPORT, (_, keyword, target) => {
      if (!target.startsWith('.')) throw new Error(`${name} names ${target}, which a user need not have`);
      reached.add(declarationOf(join(dirname(name), target)));
      return `${keyword}'${target.replace(/\.ts$/, '.js')}'`;
    });
    mkdirSync(dirname(join(TYPES, name)), { recursive: true });
    writeFileSync(join(TYPES, name), text);
  }
}

const emitted = mkdtempSync(join(tmpdir(), 'weighbridge-types-'));
try {
  emitTo(emitted);
  rmSync(TYPES, { recursive: true, force: true });
  copyReached(emitted, JSON.parse(readFileSync(CONFIG, 'utf8')).include);
} finally {
  rmSync(emitted, { recursive: true, force: true });
}
