/** Room for a full ConfigMap, or for all that a script may print, with every character escaped. */
const MAX_BODY_MIB = 16;

/** An error never quotes the body, which may hold a password. */
export async function readJsonBody(body: AsyncIterable<Buffer>): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_MIB * 1024 * 1024) throw new Error(`the message is over ${MAX_BODY_MIB} MiB`);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new Error('the message is not JSON');
  }
}
