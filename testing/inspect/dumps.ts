import { DumpBuilder } from '../../harness/input/dump/dump-builder.ts';
import { readText } from '../../harness/input/dump/read-text.ts';
import { inspect } from '../../harness/tools/inspect/inspect.ts';
import { WEIGHTS_ANNOTATION } from '../../platform/annotations/weights.ts';
import { endpoint, routeObject, sliceObject } from '../../platform/testing/objects.ts';

export const F5_DOCS = '{"pool-3":{"10.244.114.53":33,"10.244.114.54":34,"10.244.99.91":33}}';
export const BUG_REPORT =
  '{"vlm-vllm-agg-vlmfrontend":{"10.244.123.12":99},"p-vlm-vllm-agg-vlmfrontend":{"10.244.139.205":1}}';

export const withMetadata = (object, more) => ({ ...object, metadata: { ...object.metadata, ...more } });

/** `rules` is one rule's declared weights by Service, or a list of those. `weights` is the annotation or its text. */
export function route(rules, weights = undefined, name = 'chat') {
  const text = typeof weights === 'object' ? JSON.stringify(weights) : weights;
  const annotations = text === undefined ? undefined : { [WEIGHTS_ANNOTATION]: text };
  return withMetadata(routeObject(name, [rules].flat(), annotations), { namespace: 'default' });
}

/** An address that starts with `!` is not ready. */
export const slice = (name, addresses, options = {}) =>
  sliceObject(
    name,
    addresses.map((address, index) => endpoint(`${name}-${index}`, address.replace('!', ''), !address.startsWith('!'))),
    options,
  );

export const object = (apiVersion, kind, name, more = {}) => ({
  ...{ apiVersion, kind, metadata: { name, namespace: 'default' } },
  ...more,
});

export const service = (name) => object('v1', 'Service', name, { spec: { selector: { app: name } } });

export function pod(name, app, podIP, ready = 'True') {
  const status = { phase: 'Running', podIP, conditions: [{ type: 'Ready', status: ready }] };
  return withMetadata(object('v1', 'Pod', name, { status }), { labels: { app } });
}

export const application = (name) => ({
  kind: 'HTTPRoute',
  group: 'gateway.networking.k8s.io',
  name,
  namespace: 'default',
});

export const analyzer = (name, spec = {}) =>
  object('k8s.f5net.com/v1alpha1', 'F5BigAnalyzer', name, {
    spec: {
      applications: [application('chat')],
      schedule: '10s',
      script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor' } },
      ...spec,
    },
  });

export const listOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
export function dumpOfText(text, file) {
  const dump = new DumpBuilder();
  readText(text, file, dump);
  return dump.finish();
}

export const inspectText = (text) => inspect(dumpOfText(text, 'dump.json'));
export const inspectObjects = (...items) => inspectText(listOf(items));

/** Each list of objects is a file of its own. */
export function inspectFiles(...files) {
  const dumps = files.map((items, index) => dumpOfText(listOf(items), `${index}.json`));
  return inspect({ ...dumps[0], objects: dumps.flatMap(({ objects }) => objects) });
}

export const splitOfRule = ({ backends }) => backends.map(({ effectivePercent }) => effectivePercent);
export const codesOf = ({ routes, findings }) =>
  [...routes.flatMap((each) => each.findings), ...findings].map(({ code }) => code);

/** A pod's gauges as Prometheus federates them, with a sample every 10 s for each of `waiting`. */
export function queuePage(address, { waiting, running, cache = undefined }) {
  const lines = waiting.flatMap((queue, index) =>
    Object.entries({ num_requests_waiting: queue, num_requests_running: running, kv_cache_usage_perc: cache })
      .filter(([, value]) => value !== undefined)
      .map(
        ([name, value]) => `vllm:${name}{instance="${address}:8000"} ${value} ${1_767_225_600_000 + 10_000 * index}`,
      ),
  );
  return lines.join('\n');
}
