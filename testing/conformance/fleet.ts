import seedrandom from 'seedrandom';
import { DcgmExporter } from '../../mocks/exporters/dcgm-exporter.ts';
import { SERVER_FLAVOURS } from '../../mocks/exporters/servers/flavours.ts';
import { MockPod, NO_FAULTS } from '../../mocks/pod.ts';
import { GPUS } from '../../mocks/server/gpus.ts';
import { MODELS } from '../../mocks/server/models.ts';
import { deriveProfile } from '../../mocks/server/profile.ts';
import type { Twins } from './twins.ts';

export const FLEET_SCRAPES = 24;
export const SCRAPE_INTERVAL_MS = 10_000;
const REQUESTS_PER_SCRAPE = 40;
const SHAPE = { engine: 'vllm', gpu: GPUS.h100, model: MODELS['llama-3.1-8b'], precision: 'bf16' };

/** What befalls every pod before a scrape. */
const EVENTS = {
  5: (pod, nowMs) => pod.setFaults({ ...NO_FAULTS, metricsLost: true }, nowMs),
  6: (pod, nowMs) => pod.setFaults({ ...NO_FAULTS, failing: true, xid: 79 }, nowMs),
  8: (pod, nowMs) => pod.setFaults({ ...NO_FAULTS, thermalSlowdown: 1.5 }, nowMs),
  12: (pod, nowMs) => pod.setUp(false, nowMs),
  14: (pod, nowMs) => pod.setUp(true, nowMs),
};
const FAILED_DCGM_SCRAPE = 9;

/** Scrapes a loaded pod of each flavour, and DCGM under both sets of names with and without honoured labels. */
export function scrapeFleet(twins: Twins): void {
  const random = seedrandom.alea('fleet');
  const pods = Object.keys(SERVER_FLAVOURS).map((server, index) => {
    const profile = deriveProfile({ ...SHAPE, gpusPerPod: 1 + (index % 2), engines: 1 + (index % 2) });
    const pod = new MockPod({ server, modelName: 'llama', profile }, { completed() {}, dropped() {} }, 0);
    const target = twins.addTarget({ job: 'llama', instance: `10.0.0.${index}:8000`, namespace: 'chat', pod: server });
    return { name: server, pod, target };
  });
  const nodes = ['classic', '4.9'].flatMap((names) =>
    [true, false].map((honorLabels) => {
      const hostname = `${names}-${honorLabels ? 'honoured' : 'exported'}`;
      const labels = { job: 'dcgm', instance: hostname, namespace: 'gpu-operator', pod: `dcgm-${hostname}` };
      return { exporter: new DcgmExporter({ hostname, names }), target: twins.addTarget(labels, honorLabels) };
    }),
  );

  for (let scrape = 0; scrape < FLEET_SCRAPES; scrape++) {
    const startMs = scrape * SCRAPE_INTERVAL_MS;
    const atMs = startMs + SCRAPE_INTERVAL_MS - 863;
    for (const { pod, target } of pods) {
      EVENTS[scrape]?.(pod, startMs);
      for (let request = 0; pod.isUp && request < REQUESTS_PER_SCRAPE; request++) {
        pod.server.submit(
          0,
          { promptTokens: Math.ceil(random() * 1000), outputTokens: Math.ceil(random() * 500) },
          startMs + request * 225,
        );
      }
      target.record(atMs, pod.scrape(atMs));
    }
    const gpus = pods.map(({ name, pod }, index) => ({
      index,
      spec: GPUS.h100,
      workloads: [{ pod: name, namespace: 'chat', container: 'server' }],
      work: pod.server.gpuWork(atMs),
      thermalSlowdown: pod.faults.thermalSlowdown,
      xid: pod.faults.xid,
    }));
    for (const { exporter, target } of nodes) {
      exporter.sample(atMs, gpus);
      target.record(atMs, scrape === FAILED_DCGM_SCRAPE ? undefined : exporter.collect());
    }
  }
  pods[0].target.remove(FLEET_SCRAPES * SCRAPE_INTERVAL_MS);
}
