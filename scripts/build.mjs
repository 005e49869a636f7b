import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { billOfMaterials, licencesOf } from './licences.mjs';
import { PAGE_LIBRARIES, pageAssetsPlugin } from './page-assets.mjs';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const DIST = join(ROOT, 'dist');
const ENTRY = join(DIST, 'weighbridge.js');
const ENTRY_POINTS = {
  weighbridge: 'harness/cli/executable.ts',
  api: 'harness/api/index.ts',
  annotations: 'harness/api/annotations.ts',
  vitest: 'harness/api/vitest.ts',
  pod: 'mocks/http/executable.ts',
  'job-pod': 'harness/parallel/jobs/pod-executable.ts',
  'job-tasks': 'harness/tools/job-executable.ts',
  worker: 'harness/tools/worker.ts',
  'script-runner': 'analyzer/process/script-runner-executable.ts',
};
const GRACE_MS = 10 * 60_000;

const isEntry = ({ path }) => Object.hasOwn(ENTRY_POINTS, basename(path, '.js'));
const modifiedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function bundle() {
  return build({
    absWorkingDir: ROOT,
    entryPoints: ENTRY_POINTS,
    // Flat, because platform/package-root.ts counts on being one folder below the root.
    outdir: DIST,
    chunkNames: '[name]-[hash]',
    bundle: true,
    // tinypool starts its threads from files beside its own, and vitest must be the user's.
    external: ['tinypool', 'vitest'],
    // Its main file requires its parts in a way that no bundler can follow.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    splitting: true,
    // The bundle names its sources, and is the same bytes wherever node_modules really lies.
    preserveSymlinks: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    // Bundled CommonJS packages still require Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    plugins: [pageAssetsPlugin],
    write: false,
    metafile: true,
    logLevel: 'warning',
  });
}

/** A process may be running from dist, so each file appears whole, and an entry after the chunks that it names. */
function install(files) {
  mkdirSync(DIST, { recursive: true });
  for (const { path, contents } of files.toSorted((a, b) => Number(isEntry(a)) - Number(isEntry(b)))) {
    const draft = `${path}.${process.pid}.tmp`;
    writeFileSync(draft, contents, { mode: path === ENTRY ? 0o755 : 0o644 });
    renameSync(draft, path);
  }
}

function removeLeftovers(files, olderThanMs) {
  // declarations.mjs looks after the types.
  const current = new Set(['types', ...files.map(({ path }) => basename(path))]);
  for (const name of readdirSync(DIST)) {
    const path = join(DIST, name);
    if (!current.has(name) && modifiedMs(path) < olderThanMs) rmSync(path, { force: true, recursive: true });
  }
}

const { outputFiles, metafile } = await bundle().catch((error) => {
  // esbuild has already printed what is wrong with the source.
  if (error.errors?.length) process.exit(1);
  throw error;
});
const inputs = [...Object.keys(metafile.inputs), ...PAGE_LIBRARIES];
outputFiles.push(
  { path: join(DIST, 'THIRD-PARTY-LICENSES.txt'), contents: licencesOf(ROOT, inputs) },
  { path: join(DIST, 'sbom.cdx.json'), contents: billOfMaterials(ROOT, inputs) },
);
const previousBuildMs = modifiedMs(ENTRY);
install(outputFiles);
// A running process may yet load a chunk of a recent build. A package has no use for them.
const packing = ['pack', 'publish'].includes(process.env.npm_command);
removeLeftovers(outputFiles, packing ? Number.POSITIVE_INFINITY : previousBuildMs - GRACE_MS);
