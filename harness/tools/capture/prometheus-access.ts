import { textAt, valueAt } from '../../../platform/json.ts';
import type { KubeApi } from '../../../platform/kube/kube-api.ts';
import { messageOf } from '../../../platform/problems.ts';
import { credentialsIn, redact, secretsOfLogin } from '../../../platform/secrets.ts';

const TIMEOUT_MS = 120_000;
const MAX_MESSAGE = 300;

/** GETs a path of Prometheus's API, with its query, and gives the body. */
export type PrometheusAccess = (path: string) => Promise<string>;

export interface ServicePort {
  readonly namespace: string;
  readonly name: string;
  readonly port: string;
}

export function throughApiServer(api: Pick<KubeApi, 'text'>, { namespace, name, port }: ServicePort): PrometheusAccess {
  return (path) => api.text(`/api/v1/namespaces/${namespace}/services/${name}:${port}/proxy${path}`);
}

/** It follows no redirect, so only the host that the user named is contacted. */
export function atUrl(url: string): PrometheusAccess {
  const { origin, pathname } = new URL(url);
  const credentials = credentialsIn(url);
  const basic = Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64');
  const headers = credentials.username || credentials.password ? { authorization: `Basic ${basic}` } : undefined;
  return async (path) => {
    try {
      const options = { headers, redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) } as const;
      const answer = await fetch(origin + pathname.replace(/\/+$/, '') + path, options);
      const body = await answer.text();
      if (answer.ok) return body;
      throw new Error(`HTTP ${answer.status}: ${answer.status < 400 ? 'redirects are not followed' : body.trim()}`);
    } catch (error) {
      const cause = textAt(valueAt(error, 'cause'), 'code') ?? messageOf(valueAt(error, 'cause') ?? error);
      throw new Error(`${origin}: ${redact(cause, secretsOfLogin(credentials)).slice(0, MAX_MESSAGE)}`);
    }
  };
}
