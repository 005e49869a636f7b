import { gunzipSync } from 'node:zlib';
import isGzip from 'is-gzip';
import { messageOf, refusal } from '../../../platform/problems.ts';
import { causeOfFailure, decoderFor } from '../../../platform/text-file.ts';
import { DUMP_LIMITS, MIB } from './limits.ts';

const SNIFFED_CHARACTERS = 512;
const TOO_LARGE = `is too large: a dump may hold ${DUMP_LIMITS.bytes / MIB} MiB in all, once unpacked; dump fewer namespaces or kinds`;

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code ?? '';

/** Turns the files of one dump into text, within one limit for them all. */
export class DumpBytes {
  private bytesLeft: number = DUMP_LIMITS.bytes;

  /** Undefined when the bytes are no text. */
  async textOf(chunks: AsyncIterable<Uint8Array>, file: string): Promise<string | undefined> {
    const stored = await this.gather(chunks, file);
    const bytes = isGzip(stored) ? this.unpack(stored, file) : stored;
    this.bytesLeft -= bytes.length;
    // Bytes of another encoding are let through, since a log or a comment may have them.
    const text = decoderFor(bytes).decode(bytes);
    return text.slice(0, SNIFFED_CHARACTERS).includes('\0') ? undefined : text;
  }

  private async gather(chunks: AsyncIterable<Uint8Array>, file: string): Promise<Buffer> {
    const gathered: Uint8Array[] = [];
    let size = 0;
    try {
      for await (const chunk of chunks) {
        size += chunk.length;
        if (size > this.bytesLeft) break;
        gathered.push(chunk);
      }
    } catch (error) {
      throw refusal(file, causeOfFailure(error));
    }
    if (size > this.bytesLeft) throw refusal(file, TOO_LARGE);
    return Buffer.concat(gathered);
  }

  private unpack(packed: Buffer, file: string): Buffer {
    try {
      return gunzipSync(packed, { maxOutputLength: Math.max(1, this.bytesLeft), chunkSize: MIB });
    } catch (error) {
      if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw refusal(file, TOO_LARGE);
      if (codeOf(error) !== 'Z_BUF_ERROR') throw refusal(file, `is damaged gzip: ${messageOf(error)}`);
      throw refusal(file, `is truncated: the gzip data ends early, at byte ${packed.length}`);
    }
  }
}
