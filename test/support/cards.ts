import { cardFor } from './mock-agent.ts';

export const URL = 'https://agent.example/a2a';
export const base03 = cardFor('0.3', URL);
export const base10 = cardFor('1.0', URL);
export const wire = (protocolVersion, protocolBinding = 'JSONRPC', url = URL) => ({
  url,
  protocolBinding,
  protocolVersion,
});
const scopes = { read: 'Read' };
export const oauth = (flows) => ({ oauth2SecurityScheme: { flows } });

export const everyScheme = {
  ...base10,
  supportedInterfaces: [wire('0.3'), wire('0.3', 'GRPC', 'agent.example:443')],
  provider: { organization: 'Acme', url: 'https://acme.example' },
  capabilities: {
    streaming: true,
    extendedAgentCard: true,
    extensions: [{ uri: 'urn:x', required: true, params: { snake_case: 1 } }],
  },
  securitySchemes: {
    api_key: { apiKeySecurityScheme: { location: 'cookie', name: 'sid', description: 'A key' } },
    http: { httpAuthSecurityScheme: { scheme: 'bearer', bearerFormat: 'JWT' } },
    code: oauth({
      authorizationCode: { authorizationUrl: URL, tokenUrl: URL, refreshUrl: URL, scopes, pkceRequired: true },
    }),
    client: oauth({ clientCredentials: { tokenUrl: URL, scopes } }),
    device: oauth({ deviceCode: { deviceAuthorizationUrl: URL, tokenUrl: URL, scopes } }),
    implicit: oauth({ implicit: { authorizationUrl: URL, scopes } }),
    password: oauth({ password: { tokenUrl: URL, scopes } }),
    oidc: { openIdConnectSecurityScheme: { openIdConnectUrl: URL } },
    mtls: { mtlsSecurityScheme: {} },
  },
  securityRequirements: [{ schemes: { code: { list: ['read'] }, oidc: { list: ['a'] } } }],
  skills: [{ ...base10.skills[0], securityRequirements: [{ schemes: { device: { list: ['read'] } } }] }],
};
