import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { z } from 'zod';
import type { ClosedLoop } from '../../harness/tools/calibrate/closed-loop.ts';
import { GPUS, MODELS } from '../../mocks/server/hardware.ts';
import type { PodShape } from '../../mocks/server/profile.ts';

export type ModelSize = '70B' | '8B';

/** One closed-loop run on real hardware. */
export interface MeasuredRow extends ClosedLoop {
  /** The same for runs of one model, GPU, engine and number of GPUs. */
  readonly configuration: string;
  readonly size: ModelSize;
  /** Only what a plain scenario would state. */
  readonly shape: PodShape;
  readonly ttftMs: number;
  readonly gapMs: number;
}

const positive = z.coerce.number().positive();
const ROW = z.object({
  model: z.string().regex(/Llama-3\.1-(70|8)B/),
  gpu: z.enum(['h100_sxm', 'h200_sxm']),
  backend: z.enum(['vllm', 'trtllm']),
  precision: z.enum(['fp8', 'bf16', '']),
  tp: positive,
  input_tokens: positive,
  output_tokens: positive,
  concurrency: positive,
  ttft_ms: positive,
  tpot_ms: positive,
});

export function readMeasurements(path: string): MeasuredRow[] {
  return parse(readFileSync(path), { columns: true }).map((record, index) => {
    const { data: row, error } = ROW.safeParse(record);
    if (error) throw new Error(`${path}:${index + 2}: ${z.prettifyError(error)}`);
    const size = row.model.includes('70B') ? '70B' : '8B';
    const gpu = row.gpu === 'h100_sxm' ? 'h100' : 'h200';
    const engine = row.backend === 'vllm' ? 'vllm' : 'tensorrt-llm';
    const model = MODELS[size === '70B' ? 'llama-3.1-70b' : 'llama-3.1-8b'];
    return {
      configuration: `${size}, ${engine}, ${row.tp} × ${gpu}`,
      size,
      shape: { engine, gpu: GPUS[gpu], model, gpusPerPod: row.tp, precision: row.precision || 'bf16' },
      concurrency: row.concurrency,
      promptTokens: row.input_tokens,
      outputTokens: row.output_tokens,
      ttftMs: row.ttft_ms,
      gapMs: row.tpot_ms,
    };
  });
}
