import type { Command } from 'commander';
import { agentPlatform } from '../../client/discovery.js';
import type { GatewayAgent } from '../../gateway/agent-options.js';
import type { CredentialOptions } from '../../model/credentials.js';
import { splitList } from '../../model/headers.js';
import { isObject } from '../../model/json.js';
import { NODE_CLIENT_PLATFORM } from '../../node/client-platform.js';
import { type AgentEntry, parseAgent } from './agent-schema.js';
import { ConfigFile } from './config-file.js';
import { applySettings } from './settings.js';

/** Reads a gateway's YAML or JSON file. Its top-level keys set the command's flags, unless those were given. */
export function readConfig(file: string, command: Command): Map<string, GatewayAgent> {
  const config = new ConfigFile(file);
  const { agents, ...settings } = config.read();
  applySettings(command, config, settings);
  if (!isObject(agents) || Object.keys(agents).length === 0)
    throw config.errorAt(['agents'], 'must hold at least one agent, each under its name');

  const byPath = new Map<string, GatewayAgent>();
  for (const [name, given] of Object.entries(agents)) {
    const {
      url,
      path = `/a2a/${encodeURIComponent(name)}`,
      timeout,
      allowOrigin,
      trustKeys,
      forwardHeader,
      allow,
      allowMethod,
      ...rest
    } = parseAgent(given, config, name);
    const ownPath = path.replace(/\/$/, '');
    if (byPath.has(ownPath)) throw config.errorAt(['agents', name, 'path'], "is another agent's too");
    const source = config.urlOrFile(url, ['agents', name, 'url']);
    const agent = {
      ...rest,
      ...readCredentials(rest, config, name),
      source,
      timeoutMs: timeout && Number(timeout) * 1000,
      allowOrigins: allowOrigin,
      allow: allow?.flatMap(splitList),
      allowMethods: allowMethod?.flatMap(splitList),
      forwardHeaders: forwardHeader?.flatMap(splitList),
      trustedKeys: trustKeys && config.urlOrFile(trustKeys, ['agents', name, 'trustKeys']),
    };
    byPath.set(
      ownPath,
      Object.fromEntries(Object.entries(agent).filter(([, value]) => value !== undefined)) as unknown as GatewayAgent,
    );
  }
  return byPath;
}

/** An agent's credentials, with their files found and tried. */
function readCredentials(
  { headers, oauth, tls }: Pick<AgentEntry, 'headers' | 'oauth' | 'tls'>,
  config: ConfigFile,
  name: string,
): CredentialOptions {
  const locate = <Value extends string | { file: string } | undefined>(value: Value): Value =>
    typeof value === 'object' ? { ...value, file: config.pathOf(value.file) } : value;
  const locatePem = (value: string | undefined) =>
    value && (value.includes('-----BEGIN') ? value : config.pathOf(value));
  const credentials = {
    tls: tls && { ca: locatePem(tls.ca), cert: locatePem(tls.cert), key: locatePem(tls.key) },
    headers: headers && Object.fromEntries(Object.entries(headers).map(([header, value]) => [header, locate(value)])),
    oauth: oauth && { ...oauth, clientSecret: locate(oauth.clientSecret), scopes: oauth.scopes?.flatMap(splitList) },
  };
  // One key more each time, so that a mistake is named with its own line.
  const tried: CredentialOptions = {};
  for (const [key, value] of Object.entries(credentials)) {
    try {
      agentPlatform(NODE_CLIENT_PLATFORM, Object.assign(tried, { [key]: value }));
    } catch (error) {
      throw config.errorAt(['agents', name, key], `is not valid. ${(error as Error).message}`);
    }
  }
  return credentials;
}
