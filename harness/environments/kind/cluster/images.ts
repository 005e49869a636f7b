import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { BuildContext } from './build-context.ts';
import type { KindNode } from './kind-node.ts';
import { ProgramFailure, type Programs } from './programs.ts';

/** The name as containerd lists it. */
export function fullImageName(name: string): string {
  const [first = '', ...rest] = name.split('/');
  const hasRegistry = rest.length > 0 && (/[.:]/.test(first) || first === 'localhost');
  const [registry, path] = hasRegistry ? [first, rest.join('/')] : ['docker.io', name];
  const folder = registry === 'docker.io' && !path.includes('/') ? 'library/' : '';
  return `${registry}/${folder}${path}${/[:@]/.test(path) ? '' : ':latest'}`;
}

export async function dockerHas(programs: Programs, image: string): Promise<boolean> {
  try {
    await programs.run('docker', ['image', 'inspect', '--format', '{{.Id}}', '--', image]);
    return true;
  } catch (error) {
    if (error instanceof ProgramFailure && /no such (image|object)/i.test(error.complaint)) return false;
    throw error;
  }
}

export async function pullIfAbsent(programs: Programs, image: string): Promise<void> {
  if (!(await dockerHas(programs, image))) await programs.run('docker', ['pull', '--quiet', image]);
}

export async function buildIfAbsent(programs: Programs, context: BuildContext): Promise<void> {
  if (await dockerHas(programs, context.image)) return;
  await inScratchFolder(async (folder) => {
    context.writeTo(join(folder, 'context'));
    const options = ['--quiet', '--tag', context.image, '--build-arg', `BASE_IMAGE=${context.baseImage}`];
    await programs.run('docker', ['build', ...options, join(folder, 'context')]);
  });
}

/** Copies images from Docker into the node. They are packed at once, while the node may still be starting. */
export async function copyImages(node: KindNode, images: readonly string[], started?: Promise<void>): Promise<void> {
  if (images.length === 0) return;
  await inScratchFolder(async (folder) => {
    const archive = join(folder, 'images.tar');
    // One archive holds shared layers once.
    await node.programs.run('docker', ['save', '--output', archive, '--', ...images]);
    await started;
    await node.loadArchive(archive);
  });
}

async function inScratchFolder(work: (folder: string) => Promise<void>): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  try {
    await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
