import type { HeaderMap } from './headers.js';
import { isObject } from './json.js';

/** A value that is kept in a file, such as a mounted secret. The file is read again when it changes. */
export interface FileValue {
  /** The file's path. */
  file: string;
}

/** A header whose value is kept in a file. It needs Node. */
export interface HeaderFile extends FileValue {
  /** Text to put before the file's content, with a space between, such as `Bearer`. Default: none. */
  prefix?: string;
}

/** HTTP headers by name. Each value is given directly or read from a file. */
export type HeaderOptions = Record<string, HeaderMap[string] | HeaderFile>;

export const OAUTH_METHODS = ['client_secret_basic', 'client_secret_post'] as const;

/** Settings for OAuth's client credentials grant. https://www.rfc-editor.org/rfc/rfc6749#section-4.4 */
export interface OAuthOptions {
  /** The URL of the authorization server's token endpoint. */
  tokenUrl: string;
  /** The id under which this client is registered there. */
  clientId: string;
  /** The client's secret. Leave it out if the token server identifies the client by its TLS certificate. */
  clientSecret?: string | FileValue;
  /** The scopes to request. Default: none. */
  scopes?: readonly string[];
  /** The API that the token is for, in the `audience` parameter that Auth0 and others use. Default: not sent. */
  audience?: string;
  /** The API that the token is for, in the `resource` parameter of RFC 8707. Default: not sent. */
  resource?: string;
  /** How the secret is sent. Default: in a Basic header, and in the body if that is rejected. */
  authMethod?: 'client_secret_basic' | 'client_secret_post';
}

/** TLS settings for calling an agent. Each is PEM, or the path of a PEM file, which is read again when it changes. */
export interface TlsOptions {
  /** The certificate authorities to trust for the agent. Default: the system's. */
  ca?: string | Uint8Array;
  /** A client certificate with its chain, for mutual TLS. Default: none. */
  cert?: string | Uint8Array;
  /** The private key of `cert`. */
  key?: string | Uint8Array;
}

/** How a client authenticates to an agent. These are part of `ConnectOptions`. */
export interface CredentialOptions {
  /**
   * Headers for every request. They go only to the origin that you gave and to `allowOrigins`. On Node, a value may
   * come from a file.
   */
  headers?: HeaderOptions;
  /** Fetches an OAuth bearer token, sends it with every request, and renews it. It needs Node. Default: off. */
  oauth?: OAuthOptions;
  /**
   * A private certificate authority, a client certificate, or both. It needs Node. Default: the system's authorities.
   */
  tls?: TlsOptions;
  /**
   * Called when the card needs a repair, when the agent behaves differently from its card, and when credentials cannot
   * be renewed.
   */
  onWarning?(warning: string): void;
}

export function isFileValue(value: unknown): value is HeaderFile {
  return isObject(value) && 'file' in value;
}

/** The headers that do not come from files, with their names in lower case. */
export function fixedHeaders(headers: HeaderOptions = {}): HeaderMap {
  const fixed: HeaderMap = {};
  for (const [name, value] of Object.entries(headers)) if (!isFileValue(value)) fixed[name.toLowerCase()] = value;
  return fixed;
}
