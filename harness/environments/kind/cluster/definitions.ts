import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import type { KubeObject } from '../../../../platform/cluster.ts';
import { packagePath } from '../../../../platform/installation.ts';
import { listAt, textAt } from '../../../../platform/json.ts';
import type { KubeApi } from '../../../../platform/kube/kube-api.ts';
import { EnvironmentError } from '../../../../platform/problems.ts';
import { poll } from '../../../../platform/real-clock.ts';

const OURS = ['f5-big-analyzer', 'l4route', 'l4route-2.4', 'cne-instance'];
/** Never put over the real one. */
const STAND_INS = ['httproute-minimal'];
const ESTABLISHED_MS = 60_000;

/** Installs the CRDs, and waits until the API server serves them. */
export async function installDefinitions(api: KubeApi, signal: AbortSignal): Promise<void> {
  const live = ({ apiVersion, kind, metadata }: KubeObject) => api.get(apiVersion, kind, undefined, metadata.name);
  const install = async (definition: KubeObject, isStandIn: boolean) => {
    if (!isStandIn || (await live(definition)) === undefined) await api.apply(definition);
    if (await poll(async () => isEstablished(await live(definition)), { timeoutMs: ESTABLISHED_MS, signal })) return;
    throw new EnvironmentError(`the cluster did not accept the CRD ${definition.metadata.name}`);
  };
  await Promise.all([
    ...OURS.flatMap(read).map((definition) => install(definition, false)),
    ...STAND_INS.flatMap(read).map((definition) => install(definition, true)),
  ]);
}

function read(stem: string): KubeObject[] {
  const text = readFileSync(packagePath(`deploy/crds/${stem}.yaml`), 'utf8');
  return parseAllDocuments(text).map((document) => document.toJS());
}

function isEstablished(definition: KubeObject | undefined): boolean {
  return listAt(definition, 'status', 'conditions').some(
    (condition) => textAt(condition, 'type') === 'Established' && textAt(condition, 'status') === 'True',
  );
}
