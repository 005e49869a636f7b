import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { isObject, listAt, textAt } from '../../../../platform/json.ts';
import { refusal } from '../../../../platform/problems.ts';
import { textWithoutSecrets } from '../../../../platform/secret-text.ts';
import { readTextFile } from '../../../../platform/text-file.ts';
import { LIMITS } from '../../../model/limits.ts';
import type { Field } from '../../document/field.ts';
import { Findings } from '../../document/findings.ts';
import { readDocuments } from '../../document/yaml-text.ts';
import { filesBelow, isFolder } from '../../files.ts';

export const CHART_FILE = 'Chart.yaml';
export const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** The keys that name a file or a folder, in a kustomization or in the settings of a built-in generator or transformer. */
const PATH_KEY =
  /^(resources|bases|components|crds|configurations|generators|transformers|validators|patchesStrategicMerge|paths?|files|envs?|targetFilePath)$/;
const SETTINGS_KEY = /^(generators|transformers|validators)$/;
/** Under these, the same words mean something else. */
const OTHER_KEY = /^(fields|fieldSpecs|metadata|labels|annotations|common\w+|options|generatorOptions)$/;
const REMOTE = /^([\w+]+:\/\/|git::|[\w.-]+@[\w.-]+[:/]|github\.com[:/])/i;
const CHART_PART = /^(Chart\.(yaml|lock)$|requirements\.|values\.(yaml|schema\.json)$|(templates|charts)\/)/;
const EXACT_VERSION = /^v?\d+\.\d+\.\d+\S*$/;

/** The documents of a file that Helm or kustomize reads. It is for them to judge a key that is given twice. */
export const documentsIn = (file: string) =>
  readDocuments(readTextFile(file, LIMITS.fileBytes), file, new Findings(file));

/** The first document, whose secrets no report may then hold. */
export function readSettings(file: string, findings: Findings): Field | undefined {
  const documents = documentsIn(file);
  findings.input.documents.push(...documents.map(({ value }) => value));
  return documents[0];
}

/** `..` leads out of the folder that a link points to. */
function pathFrom(folder: string, name: string): string {
  const [plain, real] = [join(folder, name), resolve(realpathSync(folder), name)];
  return existsSync(real) && !(existsSync(plain) && realpathSync(plain) === realpathSync(real)) ? real : plain;
}

function pathsIn(field: Field, key = ''): { field: Field; key: string }[] {
  if (isObject(field.value))
    return field.keys().flatMap((inner) => (OTHER_KEY.test(inner) ? [] : pathsIn(field.at(inner), inner)));
  if (field.text === undefined) return field.items().flatMap((item) => pathsIn(item, key));
  const isInline = /\n|^\s*[[{]/.test(field.text);
  return field.text && PATH_KEY.test(key) && !isInline ? [{ field, key }] : [];
}

/** Every file that `kustomize build` reads, with bases before what is laid over them. Nothing remote is allowed. */
export function overlayFiles(folder: string, findings: Findings, visited = new Set<string>()): string[] {
  const names = KUSTOMIZATIONS.map((name) => join(folder, name));
  const file = findings.willRead(names.find(existsSync) ?? (names[0] as string));
  if (!existsSync(file)) throw refusal(folder, isFolder(folder) ? 'has no kustomization.yaml' : 'no such folder');
  if (visited.size === visited.add(realpathSync(file)).size) return [];

  const follow = ({ field, key }: { field: Field; key: string }): string[] => {
    const name = String(field.value).replace(key === 'files' ? /^[^=]*=/ : /^/, '');
    const problem = (message: string) => refusal(field.place(), message);
    const advice = 'nothing is fetched; copy it in, as kustomize localize does';
    if (REMOTE.test(name)) throw problem(`${textWithoutSecrets(name)} is remote, and ${advice}`);
    const path = pathFrom(folder, name);
    if (isFolder(path)) return overlayFiles(path, findings, visited);
    if (!existsSync(findings.willRead(path))) throw problem(`${path}: no such file`);
    const settings = SETTINGS_KEY.test(key) && visited.size < visited.add(path).size ? documentsIn(path) : [];
    return [path, ...settings.flatMap((each) => pathsIn(each)).flatMap(follow)];
  };
  const root = readSettings(file, findings);
  const charts = root?.at('helmCharts');
  if (charts?.items().length)
    throw refusal(charts.place(), 'kustomize is run without Helm; list the chart under manifests, as {helm: CHART}');
  const named = root ? pathsIn(root) : [];
  const isBase = ({ key }: { key: string }) => key === 'resources' || key === 'bases';
  return [...[...named.filter(isBase), ...named.filter((each) => !isBase(each))].flatMap(follow), file];
}

/**
 * Every file that Helm reads, by its path in the chart. A dependency in a local folder is taken from there, since its
 * archive may be stale or ignored by git.
 */
export function chartFiles(chart: string, findings: Findings, parents: readonly string[] = []): Map<string, string> {
  const file = findings.willRead(join(chart, CHART_FILE));
  if (!existsSync(file))
    throw refusal(chart, isFolder(chart) ? `has no ${CHART_FILE}` : 'no such chart; for a remote one, run helm pull');
  if (parents.includes(realpathSync(chart))) throw refusal(file, 'the chart depends on itself');
  const nameOf = (path: string) => relative(chart, path).replaceAll('\\', '/');
  const holds = (path: string, pattern: RegExp) => pattern.test(readTextFile(path, LIMITS.fileBytes));
  const isFetching = (path: string) => path.endsWith('values.schema.json') && holds(path, /"\$ref"\s*:\s*"https?:/);
  const all = [...filesBelow(chart), join(chart, '.helmignore')].filter(
    (path) => existsSync(path) && !isFetching(path),
  );
  const isTemplate = (path: string) => /(^|\/)templates\//.test(nameOf(path));
  // Only then do the other files count, among which may be a scenario and its reports.
  const readsAny = all.some((path) => isTemplate(path) && holds(path, /\.Files\b/));
  const used = all.filter((path) => readsAny || CHART_PART.test(nameOf(path)) || basename(path) === '.helmignore');
  const files = new Map(used.map((path) => [nameOf(path), path]));
  for (const folder of new Set(used.filter(isTemplate).map(dirname))) findings.willRead(folder);
  for (const path of used) if (basename(path) === 'values.yaml') readSettings(path, findings);

  const dependenciesIn = (name: string) =>
    files.has(name) ? listAt(documentsIn(join(chart, name))[0]?.value, 'dependencies') : [];
  const locked = dependenciesIn('Chart.lock');
  for (const dependency of dependenciesIn(CHART_FILE)) {
    const [name, repository, wanted] = ['name', 'repository', 'version'].map((key) => textAt(dependency, key));
    if (!repository) continue;
    const start = `charts/${name}-`;
    const archives = [...files.keys()].filter(
      (each) => each.startsWith(start) && /^v?\d.*\.tgz$/.test(each.slice(start.length)),
    );
    if (repository.startsWith('file://')) {
      const source = pathFrom(chart, repository.slice('file://'.length));
      for (const archive of archives) files.delete(archive);
      if (nameOf(source).startsWith('charts/')) continue;
      for (const [inner, path] of chartFiles(source, findings, [...parents, realpathSync(chart)]))
        files.set(`charts/${name}/${inner}`, path);
      continue;
    }
    const lock = locked.find((each) => textAt(each, 'name') === name);
    const pinned = [wanted, textAt(lock, 'version')].find((version) => EXACT_VERSION.test(version ?? ''));
    const isThere = (archive: string) => !pinned || archive.endsWith(`${pinned.replace(/^v/, '')}.tgz`);
    if (files.has(`charts/${name}/${CHART_FILE}`) || archives.some(isThere)) continue;
    const archive = `${start}${pinned ?? 'VERSION'}.tgz`;
    const path = findings.willRead(join(chart, archive), { isPublished: pinned !== undefined });
    if (!existsSync(path)) throw refusal(path, 'no such file, and nothing is fetched; run helm dependency build');
    files.set(archive, path);
  }
  for (const path of files.values()) findings.willRead(path);
  return files;
}

/** Whether it heads a chart or an overlay. */
export const isRootFile = (file: string) => [CHART_FILE, ...KUSTOMIZATIONS].includes(basename(file));

export function isTemplateOrRoot(file: string): boolean {
  const isInTemplates = (path: string): boolean =>
    path !== dirname(path) &&
    ((basename(path) === 'templates' && existsSync(join(dirname(path), CHART_FILE))) || isInTemplates(dirname(path)));
  return isRootFile(file) || isInTemplates(resolve(file));
}
