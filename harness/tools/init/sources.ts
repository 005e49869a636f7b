import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { refusal, refuseAny, UsageError } from '../../../platform/problems.ts';
import { listOf } from '../../../platform/wording.ts';
import { Findings } from '../../input/document/findings.ts';
import { filesBelow, isFolder, readInputFiles } from '../../input/files.ts';
import { isManifestFile } from '../../input/scenario/load-scenario.ts';
import type { ChartOptions, ManifestSource } from '../../input/scenario/manifests/render.ts';
import {
  CHART_FILE,
  chartFiles,
  documentsIn,
  isRootFile,
  KUSTOMIZATIONS,
  overlayFiles,
} from '../../input/scenario/manifests/render-inputs.ts';

const isWithin = (folder: string, path: string) => resolve(path).startsWith(join(resolve(folder), sep));

/** The files that head the charts and overlays at a path. A base, a component or a subchart is only a part of one. */
function rootsAt(path: string): string[] {
  if (!isFolder(path)) return isRootFile(path) || /\.(tgz|tar\.gz)$/.test(path) ? [path] : [];
  const own = [...KUSTOMIZATIONS, CHART_FILE].map((name) => join(path, name)).find(existsSync);
  if (own) return [own];
  const found = filesBelow(path)
    .filter((file) => isRootFile(file) && documentsIn(file)[0]?.at('kind').text !== 'Component')
    .map((root) => {
      const [folder, findings] = [dirname(root), new Findings(root)];
      const files =
        basename(root) === CHART_FILE ? chartFiles(folder, findings).values() : overlayFiles(folder, findings);
      return { root, files: new Set([...files].map((file) => resolve(file))) };
    });
  const isPart = (root: string) => found.some((other) => other.root !== root && other.files.has(resolve(root)));
  const tops = found.filter(({ root }) => !isPart(root));
  const overlays = tops.filter(({ root }) => basename(root) !== CHART_FILE);
  const rivals = overlays.filter((top) =>
    overlays.some((other) => other !== top && [...top.files].some((file) => other.files.has(file))),
  );
  if (rivals.length === 0) return tops.map(({ root }) => root);
  const names = listOf(rivals.map(({ root }) => dirname(root)));
  throw new UsageError(`${path} has several overlays of the same files; name those to test: ${names}`);
}

/** What the scenario is to list under `manifests`. */
export function sourcesAt(paths: readonly string[], chart: ChartOptions): ManifestSource[] {
  const roots = paths.flatMap(rootsAt);
  const rendered = roots.map((root) =>
    KUSTOMIZATIONS.includes(basename(root))
      ? { kustomize: dirname(root) }
      : { helm: isRootFile(root) ? dirname(root) : root, ...chart },
  );
  if (Object.keys(chart).length > 0 && !rendered.some((source) => 'helm' in source))
    throw new UsageError(`--${Object.keys(chart)[0]} needs a Helm chart`);
  const parts = paths.filter(isFolder).flatMap((path) => filesBelow(path).filter(isRootFile).map(dirname));
  const files: string[] = [];
  const problems = readInputFiles(paths, ({ path, named }) => {
    if (named && !existsSync(path)) throw refusal(path, 'no such file of manifests; --out names the scenario to write');
    const isLoose = () => !parts.some((folder) => isWithin(folder, path)) && isManifestFile(path);
    if (!roots.includes(path) && (named || isLoose())) files.push(path);
  });
  refuseAny(problems);
  if (paths.length > 0 && files.length + rendered.length === 0)
    throw new UsageError(`no manifests in ${paths.join(', ')}`);
  return [...rendered, ...files];
}
