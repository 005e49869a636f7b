import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cachedDataVersionTag } from 'node:v8';
import { build } from 'esbuild';
import { billOfMaterials, licencesOf } from './licences.mjs';
import { PAGE_LIBRARIES, pageAssetsPlugin } from './page-assets.mjs';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const DIST = join(ROOT, 'dist');
const ENTRY = join(DIST, 'weighbridge.js');
const ENTRY_POINTS = {
  weighbridge: 'harness/cli/launcher.ts',
  api: 'harness/api/index.ts',
  annotations: 'harness/api/annotations.ts',
  vitest: 'harness/api/vitest.ts',
  pod: 'mocks/http/executable.ts',
  'job-pod': 'harness/parallel/jobs/pod-executable.ts',
  'job-tasks': 'harness/tools/job-executable.ts',
  worker: 'harness/tools/worker.ts',
  'script-runner': 'analyzer/process/script-runner-executable.ts',
};
/** The command runs these once, so that what most runs need is in its code cache. */
const WARM_UP = ['scenarios/balancing/slow-pod.yaml', 'scenarios/sources/vllm-and-dcgm.yaml'];
const GRACE_MS = 10 * 60_000;

const isEntry = ({ path }) => Object.hasOwn(ENTRY_POINTS, basename(path, '.js'));
const modifiedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

const OPTIONS = {
  absWorkingDir: ROOT,
  // Flat, because platform/installation.ts counts on being one folder below the root.
  outdir: DIST,
  bundle: true,
  // tinypool starts its threads from files beside its own, and vitest must be the user's.
  external: ['tinypool', 'vitest'],
  // Its main file requires its parts in a way that no bundler can follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  // The bundle names its sources, and is the same bytes wherever node_modules really lies.
  preserveSymlinks: true,
  platform: 'node',
  target: 'node20',
  plugins: [pageAssetsPlugin],
  write: false,
  metafile: true,
  logLevel: 'warning',
};

const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** The command as one script, whose value is the function that harness/cli/launcher.ts calls. */
async function bundleCommand() {
  const { outputFiles, metafile } = await build({
    ...OPTIONS,
    entryPoints: { command: 'harness/cli/executable.ts' },
    entryNames: '[name]-[hash]',
    format: 'cjs',
    define: { 'import.meta.url': 'importMetaUrl' },
    banner: { js: "(function (module, require, importModule, importMetaUrl) { 'use strict';" },
    footer: { js: '})' },
  });
  const [{ path, text }] = outputFiles;
  // One character beyond ASCII, as esbuild leaves in patterns and comments, makes the whole text slow to decode.
  const contents = text.replace(/\bimport\((?="[\w:/]+"\))/g, 'importModule(').replace(/[^\0-\x7f]/g, escaped);
  return { path, contents, inputs: Object.keys(metafile.inputs) };
}

async function bundle() {
  const command = await bundleCommand();
  const { outputFiles, metafile } = await build({
    ...OPTIONS,
    entryPoints: ENTRY_POINTS,
    chunkNames: '[name]-[hash]',
    splitting: true,
    format: 'esm',
    define: { COMMAND_SCRIPT: JSON.stringify(`./${basename(command.path)}`) },
    // Bundled CommonJS packages still require Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  });
  return {
    files: [command, ...outputFiles],
    inputs: [...command.inputs, ...Object.keys(metafile.inputs), ...PAGE_LIBRARIES],
    codeCache: `${command.path}.${cachedDataVersionTag()}.cache`,
  };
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

function removeLeftovers(paths, olderThanMs) {
  // declarations.mjs looks after the types.
  const current = new Set(['types', ...paths.map((path) => basename(path))]);
  for (const name of readdirSync(DIST)) {
    const path = join(DIST, name);
    if (!current.has(name) && modifiedMs(path) < olderThanMs) rmSync(path, { force: true, recursive: true });
  }
}

const { files, inputs, codeCache } = await bundle().catch((error) => {
  // esbuild has already printed what is wrong with the source.
  if (error.errors?.length) process.exit(1);
  throw error;
});
files.push(
  { path: join(DIST, 'THIRD-PARTY-LICENSES.txt'), contents: licencesOf(ROOT, inputs) },
  { path: join(DIST, 'sbom.cdx.json'), contents: billOfMaterials(ROOT, inputs) },
);
const previousBuildMs = modifiedMs(ENTRY);
install(files);
if (!existsSync(codeCache)) {
  const args = [join(ROOT, 'scripts/code-cache.mjs'), 'run', ...WARM_UP];
  // A scenario that fails has warmed up the code just as well, and a broken command is for the tests to report.
  spawnSync(process.execPath, args, { cwd: ROOT, stdio: 'ignore' });
}
// A running process may yet load a chunk of a recent build. A package has no use for them.
const packing = ['pack', 'publish'].includes(process.env.npm_command);
removeLeftovers(
  [codeCache, ...files.map(({ path }) => path)],
  packing ? Number.POSITIVE_INFINITY : previousBuildMs - GRACE_MS,
);
