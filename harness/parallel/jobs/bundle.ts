import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { isChunk, packagePath, readReached } from '../../../platform/installation.ts';
import { EnvironmentError } from '../../../platform/problems.ts';
import { type Files, POD_ENTRY, readFolder } from './protocol.ts';

/** Packages that the bundle loads from node_modules. */
const EXTERNALS = ['tinypool', 're2js'];

let bundle: Files | undefined;

/** This installation of Weighbridge, by absolute paths. It is read once, so that all stages run the same build. */
export function bundleFiles(): Files {
  bundle ??= readBundle();
  return bundle;
}

function readBundle(): Files {
  const entries = readdirSync(packagePath('dist')).filter((name) => name.endsWith('.js') && !isChunk(name));
  const files = new Map<string, Buffer>([[packagePath('package.json'), readFileSync(packagePath('package.json'))]]);
  for (const [name, text] of readReached(packagePath('dist'), entries)) {
    files.set(packagePath(`dist/${name}`), Buffer.from(text));
  }
  for (const name of EXTERNALS) {
    for (const [path, bytes] of readFolder(folderOf(name)))
      files.set(packagePath(`node_modules/${name}/${path}`), bytes);
  }
  return files;
}

/** The few files that a pod starts from, by name. */
export function starterFiles(): Files {
  if (!existsSync(packagePath(`dist/${POD_ENTRY}`))) {
    throw new EnvironmentError(`dist/${POD_ENTRY} is missing: run npm run build`);
  }
  const texts = readReached(packagePath('dist'), [POD_ENTRY]).set('package.json', '{"type":"module"}');
  return new Map([...texts].map(([name, text]) => [name, Buffer.from(text)]));
}

function folderOf(name: string): string {
  const places = createRequire(import.meta.url).resolve.paths(name) ?? [];
  const folder = places.map((place) => join(place, name)).find((path) => existsSync(path));
  if (!folder) throw new EnvironmentError(`the package ${name} is missing: install Weighbridge again`);
  return folder;
}
