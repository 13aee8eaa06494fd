import { InvalidArgumentError, Option } from 'commander';
import { parseOrigin } from '../../client/origins.js';
import { flag, repeatable, validatedBy } from './parsers.js';

// The flags of the commands that reach out to an agent.

export function allowOriginFlag(): Option {
  return flag(
    '--allow-origin <origin>',
    "allow the agent's card or a redirect to point to this other origin",
  ).argParser(repeatable(validatedBy(parseOrigin)));
}

/** An address at which an agent takes calls: a URL with no credentials in it, or `host:port`. */
export function checkEndpoint(text: string): void {
  const url = /^\w+:\/\/\S+$/.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  const isValid = url
    ? /^(https?|grpcs?|dns):$/.test(url.protocol) && !url.username && !url.password
    : /^([\w.-]+|\[[\da-f:]+\]):\d+$/i.test(text);
  if (!isValid) throw new TypeError('An endpoint must be a URL with no credentials in it, or host:port');
}

export function trustKeysFlag(): Option {
  return flag('--trust-keys <jwks>', 'require a card signed by a key in this JWKS file or URL');
}

export function headerFlag(): Option {
  return new Option('-H, --header <"Name: value">', 'send this header, such as credentials; may be repeated').argParser(
    (text, earlier: object = {}) => {
      const [, name, value] = /^([\w-]+):\s*([ -~]*)$/.exec(text) ?? [];
      if (!name) throw new InvalidArgumentError('It must be like "Authorization: Bearer abc".');
      return { ...earlier, [name.toLowerCase()]: value };
    },
  );
}
