// Bundled libraries are development dependencies, which a user's `npm audit` never sees. This audits what ships.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const read = (path) => JSON.parse(readFileSync(new URL(`../${path}`, import.meta.url), 'utf8'));
const bundled = new Set(read('dist/sbom.cdx.json').components.map(({ name, version }) => `${name}@${version}`));
const { packages } = read('package-lock.json');

const { stdout, stderr } = spawnSync('npm', ['audit', '--json', '--include=dev'], {
  encoding: 'utf8',
  maxBuffer: 2 ** 28,
});
const { vulnerabilities } = JSON.parse(stdout || '{}');
if (!vulnerabilities) throw new Error(`npm audit gave no report: ${stdout}${stderr}`);

const findings = Object.values(vulnerabilities).flatMap(({ name, nodes, via }) => {
  const ships = nodes.some((node) => bundled.has(`${name}@${packages[node]?.version}`) || !packages[node]?.dev);
  return via
    .filter((advisory) => ships && advisory.url)
    .map(({ severity, title, url }) => `${name}: ${severity}: ${title} (${url})`);
});
console.log(
  [...findings, `${findings.length} advisories for the ${bundled.size} bundled libraries and the dependencies`].join(
    '\n',
  ),
);
process.exitCode = findings.length > 0 ? 1 : 0;
