import { readMetricsText } from '../../harness/input/dump/read-metrics.ts';
import { renderExposition } from '../../mocks/exporters/exposition.ts';
import { loadedPod } from '../../mocks/exporters/testing/loaded-pod.ts';
import { NO_FAULTS } from '../../mocks/pod.ts';

export const START_SECONDS = 1_767_225_600;

/**
 * A simulated pod's page before and after each period of `rates`, by file name. Prompts are even from 256 to 768
 * tokens, and outputs from 1 to 511.
 */
export function pagesOf(
  name,
  rates,
  { server = 'vllm-0.14', slowdown = 1, periodSeconds = 10, crashAt, ...more } = {},
) {
  const { pod, run } = loadedPod(server, more);
  pod.setFaults({ ...NO_FAULTS, slowdown }, 0);
  const page = (index, nowMs) => [
    `${name}.${START_SECONDS + index * periodSeconds}.prom`,
    renderExposition(pod.scrape(nowMs)),
  ];
  let nowMs = run(30_000, rates[0]);
  const pages = [page(0, nowMs)];
  for (const [index, rate] of rates.entries()) {
    if (index === crashAt) for (const isUp of [false, true]) pod.setUp(isUp, nowMs);
    nowMs = run(periodSeconds * 1000, rate);
    pages.push(page(index + 1, nowMs));
  }
  return pages;
}

export const seriesOf = (pages) => pages.flatMap(([file, text]) => readMetricsText(text, file));

export const steady = (rate, periods) => Array(periods).fill(rate);

/** The rule of the route `chat`, whose pods the scenario calls `llama-0` and so on. */
export const ruleOf = (names, weight = null) => ({
  route: { kind: 'HTTPRoute', namespace: 'default', name: 'chat' },
  rule: 0,
  members: names.map((name, index) => ({
    ...{ pod: `llama-${index}`, name, namespace: 'default', address: `10.0.0.${index + 1}` },
    ...{ weight, percent: 100 / names.length },
  })),
});
