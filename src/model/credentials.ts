import type { HeaderMap } from './headers.js';
import { isObject } from './json.js';

/** A value in a file, which is read again when it changes. */
export interface FileValue {
  file: string;
}

export interface HeaderFile extends FileValue {
  /** Goes before the file's content, with a space between: `Bearer`, for example. */
  prefix?: string;
}

/** Headers, of which some may come from files. */
export type HeaderOptions = Record<string, HeaderMap[string] | HeaderFile>;

export const OAUTH_METHODS = ['client_secret_basic', 'client_secret_post'] as const;

/** OAuth's client credentials grant. https://www.rfc-editor.org/rfc/rfc6749#section-4.4 */
export interface OAuthOptions {
  tokenUrl: string;
  clientId: string;
  /** It may be left out if the token server knows the client by its certificate. */
  clientSecret?: string | FileValue;
  scopes?: readonly string[];
  /** The API that the token is for, as Auth0 and others ask. */
  audience?: string;
  /** The same, as RFC 8707 names it. */
  resource?: string;
  /** How the secret is sent. Default: in a Basic header, and in the body if that is refused. */
  authMethod?: 'client_secret_basic' | 'client_secret_post';
}

/** Each is PEM, or the path of a PEM file, which is read again when it changes. */
export interface TlsOptions {
  /** The authorities to trust for the agent, in place of the system's. */
  ca?: string | Uint8Array;
  /** A client certificate, with its chain. */
  cert?: string | Uint8Array;
  key?: string | Uint8Array;
}

export interface CredentialOptions {
  /** Sent with every request, to the origin given and those allowed. On Node, a value may come from a file. */
  headers?: HeaderOptions;
  /** Gets a bearer token for every request, and renews it. It needs Node. */
  oauth?: OAuthOptions;
  /** A private certificate authority, a client certificate, or both. It needs Node. */
  tls?: TlsOptions;
  /** Told of each repair to the card, of each way in which the agent differs from it, and of credentials that cannot be renewed. */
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
