import { hasOwnPort } from '../bindings/index.js';
import type { Wire } from '../bindings/transport.js';
import { hasCode } from '../model/errors.js';
import { getHeader, VERSION_HEADER } from '../model/headers.js';
import { majorMinor } from '../model/version-number.js';
import { UNSTATED_VERSION, VERSIONS } from '../wire/versions.js';
import type { Findings, GatewayUse } from './findings.js';
import type { ProbeOptions, Prober } from './prober.js';
import { classifyProbe, errorClause, lacksGetTask, nameOfWire, type Probe, takesOnlyStreams } from './probes.js';

/** No version will have this number for some time. */
const UNKNOWN_VERSION = '99.0';
const KEEP_HEADER = 'Make the proxy pass the A2A-Version header on.';

/** What is wrong with an endpoint, as far as a request that runs nothing can tell. */
export interface EndpointFault {
  code: string;
  message: string;
  advice: string;
  gateway?: GatewayUse;
  /** Only GetTask is known to fail. Messages may be `likely` or `unlikely` to work, and only sending one tells. */
  messages?: 'likely' | 'unlikely';
}

export interface ExaminedEndpoint {
  probe: Probe;
  fault?: EndpointFault;
}

/** Asks for a task that cannot exist, which shows what an endpoint speaks and runs nothing. */
export async function examineEndpoint(
  wire: Wire,
  prober: Prober,
  findings: Findings,
  { id }: ProbeOptions,
): Promise<ExaminedEndpoint> {
  const ask = (on: Wire, stated?: ProbeOptions['stated']) => prober.getMissingTask(on, { id, stated });
  const understands = async (...args: Parameters<typeof ask>) => classifyProbe(await ask(...args)) === 'understood';
  const name = nameOfWire(wire);
  const statesVersion = wire.version !== UNSTATED_VERSION && !hasOwnPort(wire.binding);
  const probe = await ask(wire);
  const said = errorClause(probe.error);

  async function examineVersionHeader(): Promise<EndpointFault | undefined> {
    const answeredIn = majorMinor(getHeader(probe.headers, VERSION_HEADER) ?? wire.version.id);
    if (answeredIn.split('.')[0] !== wire.version.id.split('.')[0]) {
      const message = `a quiet downgrade: asked in ${name}, the agent answers in ${answeredIn}`;
      return { code: 'quiet-downgrade', message, advice: 'Answer in the version that was asked for.', gateway: {} };
    }
    if (!(await understands(wire, { inHeader: UNKNOWN_VERSION }))) return undefined;
    if (hasCode((await ask(wire, { inQuery: UNKNOWN_VERSION })).error, 'VERSION_NOT_SUPPORTED'))
      findings.add(
        'warning',
        'version-header-stripped',
        'The A2A-Version header is stripped on the way: the agent heeds it in the query, but never sees the header',
        KEEP_HEADER,
      );
    else
      findings.add(
        'warning',
        'version-header-ignored',
        `A2A-Version is ignored or stripped: a client of version ${UNKNOWN_VERSION} is served rather than refused, which is a quiet downgrade`,
        'Answer unknown versions with VersionNotSupported.',
        {},
      );
    return undefined;
  }

  async function explainRefusal(): Promise<EndpointFault> {
    // An agent that hears no version takes the request for 0.3, and says that it does not support that.
    const refusesUnstated = hasCode(probe.error, 'VERSION_NOT_SUPPORTED') && said.includes(`'${UNSTATED_VERSION.id}'`);
    if (statesVersion && (refusesUnstated || (await understands(wire, { inQuery: wire.version.id })))) {
      const message = `the A2A-Version header is stripped on the way, so the agent refuses ${name}`;
      return { code: 'version-header-stripped', message, advice: KEEP_HEADER, gateway: {} };
    }
    for (const version of VERSIONS.filter((other) => other !== wire.version)) {
      if (!(await understands({ ...wire, version }))) continue;
      const doubt = statesVersion ? ', or the A2A-Version header is stripped on the way' : '';
      const message = `the card misstates its version: it offers ${name}, but the endpoint speaks ${version.id}${doubt}`;
      return { code: 'version-misstated', message, advice: 'Correct the card.', gateway: {} };
    }
    if (lacksGetTask(probe)) {
      const message = `${name} has no GetTask, so a task cannot be looked up later`;
      return {
        code: 'get-task-fails',
        message,
        advice: 'Add it, unless the agent answers only with Messages.',
        messages: 'likely',
      };
    }
    const message = `${name} at ${wire.url} refuses a request for a task: ${said}`;
    return { code: 'wrong-address', message, advice: "Correct the card's address.", gateway: {} };
  }

  async function findFault(): Promise<EndpointFault | undefined> {
    if (takesOnlyStreams(wire, probe)) {
      const message = `the card's address for ${name} takes only streams, and refuses every other call`;
      return { code: 'stream-only-address', message, advice: 'Serve every method at that address.', gateway: {} };
    }
    switch (classifyProbe(probe)) {
      case 'understood':
        return statesVersion ? examineVersionHeader() : undefined;
      case 'refused':
        return explainRefusal();
      case 'broken': {
        const message = `${name} fails when asked for a task that does not exist: ${said}`;
        return {
          code: 'get-task-fails',
          message,
          advice: "See the agent's log. It should answer TaskNotFound.",
          messages: 'unlikely',
        };
      }
      case 'absent': {
        const message = `${name} at ${wire.url} fails when asked for a task: ${said}`;
        return {
          code: 'wrong-address',
          message,
          advice: "Check that the agent is running at the card's address.",
          gateway: {},
        };
      }
      case 'locked':
        return undefined;
    }
  }

  return { probe, fault: await findFault() };
}
