// Holds the imports to the layers of docs/architecture.md, with no cycle between folders. Biome finds those between files.
import { readdirSync, readFileSync } from 'node:fs';
import { posix, sep } from 'node:path';

/** The other top folders that each may import. */
const TOP_FOLDERS = {
  platform: [],
  reports: ['platform'],
  analyzer: ['platform'],
  mocks: ['platform'],
  harness: ['platform', 'reports', 'analyzer', 'mocks'],
};
/** Each may import only those before it. */
const HARNESS_LAYERS = ['model', 'behaviour', 'input', 'environments', 'run', 'parallel', 'tools', 'api', 'cli'];
const RELATIVE_IMPORT = /(?:from |import ?\(?)['"](\.[^'"]+\.ts)['"]/g;

const isSource = (file) => file.endsWith('.ts') && !/\.test\.ts$|\/(testing|fixtures)\//.test(file);
const layerOf = (file) => HARNESS_LAYERS.indexOf(file.split('/')[1]);

const sources = Object.keys(TOP_FOLDERS)
  .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => `${top}/${name.replaceAll(sep, '/')}`))
  .filter(isSource);
const imports = sources.flatMap((from) =>
  Array.from(readFileSync(from, 'utf8').matchAll(RELATIVE_IMPORT), ([, path]) => ({
    from,
    to: posix.join(from, '..', path),
  })),
);

function faultOf({ from, to }) {
  const [top, target] = [from, to].map((file) => file.split('/')[0]);
  if (!isSource(to) || target === 'testing') return 'source may not import what only tests use';
  if (top !== target) return TOP_FOLDERS[top].includes(target) ? undefined : `${top}/ may not import ${target}/`;
  if (top === 'harness' && layerOf(to) > layerOf(from)) return 'a layer may import only those before it';
}

/** The imports that lead from `folder` to `goal`, if any do. */
function pathBetween(folder, goal, seen = new Set()) {
  if (folder === goal) return [];
  seen.add(folder);
  for (const [next, edge] of edges.get(folder) ?? []) {
    const rest = !seen.has(next) && pathBetween(next, goal, seen);
    if (rest) return [edge, ...rest];
  }
}

const describe = ({ from, to }) => `${from} imports ${to}`;
const faults = sources
  .filter((file) => file.startsWith('harness/') && layerOf(file) < 0)
  .map((file) => `${file} is in no layer`);
/** One import for each pair of folders. An import that would close a cycle is reported, and left out. */
const edges = new Map();
for (const edge of imports) {
  const [from, to] = [posix.dirname(edge.from), posix.dirname(edge.to)];
  const fault = faultOf(edge);
  const back = from !== to && !edges.get(from)?.has(to) && pathBetween(to, from);
  if (fault) faults.push(`${describe(edge)}: ${fault}`);
  else if (back) faults.push(`a cycle of folders: ${[edge, ...back].map(describe).join(', and ')}`);
  else if (from !== to) edges.set(from, (edges.get(from) ?? new Map()).set(to, edge));
}

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
