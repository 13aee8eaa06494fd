import type { Option } from 'commander';
import { parseOrigin } from '../client/origins.js';
import { VERSION_IDS } from '../wire/versions.js';
import { checkedBy, flag, many } from './flags.js';

// The flags of the commands that reach out to an agent.

export function allowOriginFlag(): Option {
  return flag('--allow-origin <origin>', "another origin that the agent's card or a redirect may lead to").argParser(
    many(checkedBy(parseOrigin)),
  );
}

export function versionFlag(name: string): Option {
  return flag(`--${name} <version>`, 'speak only this version to the agent').choices(VERSION_IDS);
}

export function bindingFlag(name: string): Option {
  return flag(`--${name} <binding>`, 'use only this binding to the agent').choices(['JSONRPC', 'HTTP+JSON', 'GRPC']);
}

export function trustKeysFlag(): Option {
  return flag('--trust-keys <jwks>', 'refuse a card that no key in this JWKS file or URL has signed');
}
