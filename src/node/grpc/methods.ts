import type { Operation } from '../../model/operations.js';
import { servingOf } from '../../wire/serving.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { ProtoJson } from './protojson.js';

const coders = new Map<ProtocolVersion, ProtoJson>();

/** One operation of one version's service, with the coder of its messages. */
export function methodOf(version: ProtocolVersion, operation: Operation) {
  const service = servingOf(version).grpcService;
  const proto = coders.get(version) ?? new ProtoJson(service);
  coders.set(version, proto);
  const [name, request, response] = service.methods[operation];
  return { path: `/${service.name}/${name}`, request, response, proto };
}
