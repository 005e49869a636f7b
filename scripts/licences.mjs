import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LICENCE_FILE = /^(licen[cs]e|copying|notice)\b/i;
const LICENCE_SECTION = /^(?:#+ *)?licen[cs]e\b.*\n[\s\S]*/im;
const RULE = '='.repeat(80);

const foldersOf = (inputs) => new Set(inputs.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []));

/** The same libraries as a CycloneDX bill of materials. It holds no time, so a build is repeatable. */
export function billOfMaterials(root, inputs) {
  const componentOf = (folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
    const purl = `pkg:npm/${name.replace('@', '%40')}@${version}`;
    return {
      type: 'library',
      'bom-ref': purl,
      name,
      version,
      purl,
      ...(license && { licenses: [{ expression: license }] }),
    };
  };
  const byUrl = new Map(
    [...foldersOf(inputs)]
      .sort()
      .map(componentOf)
      .map((component) => [component.purl, component]),
  );
  const metadata = { component: { ...componentOf('.'), type: 'application' } };
  return `${JSON.stringify({ bomFormat: 'CycloneDX', specVersion: '1.5', version: 1, metadata, components: [...byUrl.values()] }, null, 2)}\n`;
}

/** The notices of the libraries among `inputs`, which are the bundled files' paths from `root`. */
export function licencesOf(root, inputs) {
  const folders = foldersOf(inputs);
  const notices = new Set([...folders].map((folder) => noticeOf(join(root, folder))));
  return ['Weighbridge bundles these libraries, each under its own licence.\n', ...[...notices].sort()].join('\n');
}

function noticeOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8').replaceAll('\r\n', '\n').trim();
  const { name, version, license } = JSON.parse(read('package.json'));
  const files = readdirSync(folder).sort();
  const inFiles = files.filter((file) => LICENCE_FILE.test(file)).map(read);
  const inReadme = () =>
    files.filter((file) => /^readme\b/i.test(file)).flatMap((file) => LICENCE_SECTION.exec(read(file)) ?? []);
  const text = (inFiles.length > 0 ? inFiles : inReadme()).join('\n\n');
  if (!text && !license) throw new Error(`${name} is bundled, but states no licence`);
  const heading = `${name} ${version}${license ? ` (${license})` : ''}`;
  return `${RULE}\n${heading}\n${RULE}\n\n${text || 'The package names its licence, and holds no text of it.'}\n`;
}
