import { isObject, listAt, textAt } from '../../platform/json.ts';
import { serveWithVitals } from './control-server.ts';
import { type Endpoints, HttpError, readJson } from './endpoints.ts';
import type { ListenAddress, Listening } from './listening.ts';
import { LiveDcgm } from './live-dcgm.ts';
import { CONTROL, type DcgmConfig, type GpuTenant } from './protocol.ts';

/** One node's dcgm-exporter for a cluster. The harness tells it which pods hold its GPUs. */
export async function serveDcgm(config: DcgmConfig, address: ListenAddress): Promise<Listening> {
  const dcgm = new LiveDcgm(config);
  const control: Endpoints = {
    [`PUT ${CONTROL.tenants}`]: async (request, response) => {
      await dcgm.setTenants(readTenants(await readJson(request)));
      response.writeHead(204).end();
    },
  };
  return dcgm.endingWith(await serveWithVitals({ ...dcgm.endpoints, ...control }, address));
}

function readTenants(value: unknown): GpuTenant[] {
  if (!Array.isArray(value)) throw new HttpError(400, 'the body must be a list of tenants');
  for (const [index, tenant] of value.entries()) {
    const gpus = listAt(tenant, 'gpus');
    const validity = {
      pod: textAt(tenant, 'pod'),
      namespace: textAt(tenant, 'namespace'),
      endpoint: /^[^\s/]+:\d+$/.test(textAt(tenant, 'endpoint') ?? ''),
      spec: isObject(tenant) && textAt(tenant.spec, 'productName'),
      gpus: gpus.length > 0 && gpus.every(Number.isInteger),
    };
    const [field] = Object.entries(validity).find(([, isValid]) => !isValid) ?? [];
    if (field) throw new HttpError(400, `tenant ${index} has no valid ${field}`, `[${index}].${field}`);
  }
  return value;
}
