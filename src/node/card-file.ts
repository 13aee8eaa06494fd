import { readFile } from 'node:fs/promises';
import { parseCard } from '../client/discovery.js';
import type { A2aError } from '../model/errors.js';
import { invalidCard } from '../wire/card/interfaces.js';

export async function readCardFile(path: string | URL): Promise<unknown> {
  const bytes = await readFile(path).catch(({ code }: { code?: string }) => {
    throw invalidCard(
      code === 'ENOENT'
        ? `there is no file ${path}, and a URL must start with http:// or https://`
        : `${path} cannot be read (${code})`,
    );
  });
  try {
    return parseCard(bytes);
  } catch (error) {
    throw explainSyntax(new TextDecoder().decode(bytes)) ?? error;
  }
}

/** A card file is the user's own, so its text may be quoted back. */
function explainSyntax(text: string): A2aError | undefined {
  if (text.trim() === '') return invalidCard('the file is empty');
  if (text.includes('\0')) return invalidCard('the file is not UTF-8 text');
  try {
    JSON.parse(text);
  } catch (error) {
    const lineAt = (_: string, position: string) => `on line ${text.slice(0, Number(position)).split('\n').length}`;
    const reason = (error as Error).message.replace(/(?:in JSON )?at position (\d+).*/, lineAt).replace(/\s+/g, ' ');
    return invalidCard(`Invalid JSON: ${reason}. JSON allows no comments, trailing commas or code fences`);
  }
  return undefined;
}
