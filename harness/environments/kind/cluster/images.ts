import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isChunk, readReached } from '../../../../platform/installation.ts';
import { EnvironmentError } from '../../../../platform/problems.ts';
import { inScratch } from '../../../../platform/scratch.ts';
import type { KindNode } from './kind-node.ts';
import { ProgramFailure, type Programs } from './programs.ts';

/** The files of our image. They are read once, so that a build beside us cannot part the tag from the content. */
export class BuildContext {
  readonly image: string;
  private readonly files = new Map<string, string>();

  constructor(
    packageRoot: string,
    readonly baseImage: string,
  ) {
    const read = (path: string) => readFileSync(join(packageRoot, path), 'utf8');
    const dist = join(packageRoot, 'dist');
    const entries = readdirSync(dist).filter((name) => name.endsWith('.js') && !isChunk(name));
    if (!entries.includes('pod.js')) throw new EnvironmentError('dist/pod.js is missing: run npm run build');
    for (const [name, text] of readReached(dist, entries)) this.files.set(`dist/${name}`, text);
    this.files.set('package.json', read('package.json')).set('Dockerfile', read('deploy/Dockerfile'));

    const hash = createHash('sha256').update(baseImage);
    for (const [path, text] of this.files) hash.update(`\0${path}\0`).update(text);
    this.image = `weighbridge:${hash.digest('hex').slice(0, 16)}`;
  }

  writeTo(folder: string): void {
    for (const [path, text] of this.files) {
      const target = join(folder, path);
      // The image runs as another user, whatever this one's umask.
      mkdirSync(dirname(target), { recursive: true });
      chmodSync(dirname(target), 0o755);
      writeFileSync(target, text);
      chmodSync(target, 0o755);
    }
  }
}

/** The name as containerd lists it. */
export function fullImageName(name: string): string {
  const [first = '', ...rest] = name.split('/');
  const hasRegistry = rest.length > 0 && (/[.:]/.test(first) || first === 'localhost');
  const [registry, path] = hasRegistry ? [first, rest.join('/')] : ['docker.io', name];
  const folder = registry === 'docker.io' && !path.includes('/') ? 'library/' : '';
  return `${registry}/${folder}${path}${/[:@]/.test(path) ? '' : ':latest'}`;
}

/** Podman has no default registry, and would put what it builds under `localhost/`. */
const nameFor = ({ engine }: Programs, image: string) => (engine.name === 'podman' ? fullImageName(image) : image);

export async function engineHas(programs: Programs, image: string): Promise<boolean> {
  try {
    await programs.runEngine('image', 'inspect', '--format', '{{.Id}}', '--', nameFor(programs, image));
    return true;
  } catch (error) {
    if (error instanceof ProgramFailure && /no such (image|object)|image not known/i.test(error.complaint))
      return false;
    throw error;
  }
}

export async function pullIfAbsent(programs: Programs, image: string): Promise<void> {
  if (!(await engineHas(programs, image))) await programs.runEngine('pull', '--quiet', nameFor(programs, image));
}

export async function buildIfAbsent(programs: Programs, context: BuildContext): Promise<void> {
  if (await engineHas(programs, context.image)) return;
  await inScratch('image', async (folder) => {
    context.writeTo(join(folder, 'context'));
    const base = `BASE_IMAGE=${nameFor(programs, context.baseImage)}`;
    const options = ['--quiet', '--tag', nameFor(programs, context.image), '--build-arg', base];
    await programs.runEngine('build', ...options, join(folder, 'context'));
  });
}

/** Copies images from Docker into the node. They are packed at once, while the node may still be starting. */
export async function copyImages(node: KindNode, images: readonly string[], started?: Promise<void>): Promise<void> {
  if (images.length === 0) return;
  await inScratch('image', async (folder) => {
    const archive = join(folder, 'images.tar');
    // One archive holds shared layers once.
    await save(node.programs, images, archive);
    await started;
    await node.loadArchive(archive);
  });
}

/** With Docker's containerd image store, only an archive of one platform can be loaded. */
async function save(programs: Programs, images: readonly string[], archive: string): Promise<unknown> {
  const { name, platform } = programs.engine;
  const saveWith = (...flags: string[]) =>
    programs.runEngine('save', ...flags, '--output', archive, '--', ...images.map((image) => nameFor(programs, image)));
  if (name === 'podman') return saveWith('--multi-image-archive');
  if (!platform) return saveWith();
  return saveWith('--platform', platform).catch((error) => {
    // Engines before 28 lack the flag, and an image may have been built for another processor.
    if (error instanceof ProgramFailure && /platform|no suitable export target/i.test(error.complaint))
      return saveWith();
    throw error;
  });
}
