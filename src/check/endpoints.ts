import { hasOwnPort } from '../bindings/index.js';
import type { Wire } from '../bindings/transport.js';
import { type A2aError, hasCode, isAuthError } from '../model/errors.js';
import { getHeader, VERSION_HEADER } from '../model/headers.js';
import { majorMinor } from '../model/version-number.js';
import { UNSTATED_VERSION, VERSIONS } from '../wire/versions.js';
import type { Probe, ProbeOptions, Prober } from './prober.js';
import type { Findings, Verdict } from './report.js';

/** No version will have this number for some time. */
const UNKNOWN_VERSION = '99.0';

const isRefusal = ({ error }: Probe) => hasCode(error, 'METHOD_NOT_FOUND', 'VERSION_NOT_SUPPORTED', 'INVALID_REQUEST');
const isUnderstood = (probe: Probe) =>
  !isRefusal(probe) && probe.error?.httpStatus === undefined && !hasCode(probe.error, 'INVALID_AGENT_RESPONSE');

/** Asks for a task that cannot exist, which shows what an endpoint speaks and runs nothing. */
export async function examineEndpoint(wire: Wire, prober: Prober, findings: Findings): Promise<Verdict> {
  const ask = (on: Wire, options?: ProbeOptions) => prober.call(on, 'getTask', { id: crypto.randomUUID() }, options);
  const name = `${wire.version.id} ${wire.binding}`;
  const useGateway = `Run: ${findings.gateway}`;
  const failed = (code: string, message: string, fix: string) => ({
    ok: false,
    problem: findings.add('error', code, message, fix),
  });
  const probe = await ask(wire);

  if (isAuthError(probe.error)) return { ok: true, problem: reportCredentialsNeeded(findings) };
  const answeredIn = majorMinor(getHeader(probe.headers, VERSION_HEADER) ?? wire.version.id);
  const statesVersion = wire.version !== UNSTATED_VERSION && !hasOwnPort(wire.binding);
  const keepHeader = 'Make the proxy pass the A2A-Version header on.';

  if (isUnderstood(probe)) {
    if (answeredIn !== wire.version.id && statesVersion)
      return failed(
        'quiet-downgrade',
        `a quiet downgrade: asked in ${name}, the agent answers in ${answeredIn}`,
        useGateway,
      );
    if (statesVersion && isUnderstood(await ask(wire, { stated: { inHeader: UNKNOWN_VERSION } }))) {
      const isStripped = hasCode(
        (await ask(wire, { stated: { inQuery: UNKNOWN_VERSION } })).error,
        'VERSION_NOT_SUPPORTED',
      );
      if (isStripped)
        findings.add(
          'warning',
          'version-header-stripped',
          'The A2A-Version header is stripped on the way: the agent heeds it in the query, but never sees the header',
          keepHeader,
        );
      else
        findings.add(
          'warning',
          'version-header-ignored',
          `A2A-Version is ignored or stripped: a client of version ${UNKNOWN_VERSION} is served rather than refused, which is a quiet downgrade`,
          `Answer unknown versions with VersionNotSupported, or run: ${findings.gateway}`,
        );
    }
    return { ok: true, problem: null };
  }

  if (!isRefusal(probe))
    return failed(
      'wrong-address',
      `${name} at ${wire.url} fails: ${lowerFirst(probe.error)}`,
      "Check that the agent is running at the card's address.",
    );
  // An agent that hears no version takes the request for 0.3, and says that it does not support that.
  const refusesUnstated =
    hasCode(probe.error, 'VERSION_NOT_SUPPORTED') && probe.error?.message.includes(`'${UNSTATED_VERSION.id}'`);
  if (statesVersion && (refusesUnstated || isUnderstood(await ask(wire, { stated: { inQuery: wire.version.id } })))) {
    return failed(
      'version-header-stripped',
      `the A2A-Version header is stripped on the way, so the agent refuses ${name}`,
      `${keepHeader} Or run, behind the proxy: ${findings.gateway}`,
    );
  }
  for (const version of VERSIONS.filter((other) => other !== wire.version)) {
    if (!isUnderstood(await ask({ ...wire, version }))) continue;
    const doubt = statesVersion ? ', or the A2A-Version header is stripped on the way' : '';
    return failed(
      'version-misstated',
      `the card misstates its version: it offers ${name}, but the endpoint speaks ${version.id}${doubt}`,
      `Correct the card, or run: ${findings.gateway}`,
    );
  }
  return failed(
    'wrong-address',
    `${wire.url} does not speak A2A over ${wire.binding}: ${lowerFirst(probe.error)}`,
    "Correct the card's address.",
  );
}

export function reportCredentialsNeeded(findings: Findings): string {
  findings.add(
    'info',
    'credentials-required',
    'The agent wants credentials, so what lies behind them is not checked',
    'Pass them, as in: --header "Authorization: Bearer <token>"',
  );
  return 'it wants credentials';
}

export function lowerFirst(error: A2aError | undefined): string {
  return (error?.message ?? '').replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase()).slice(0, 200);
}
