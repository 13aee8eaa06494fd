import { UNCOUNTED_BYTES } from '../../model/budget.js';
import type { Fields } from '../../model/json.js';
import { isStreaming, OPERATION_NAMES } from '../../model/operations.js';
import { inOrder, type ProtoSchema } from '../../wire/protobuf.js';
import { servingOf } from '../../wire/serving.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { type DescribedService, describeService, type ProtoFile, WELL_KNOWN_FILES } from './descriptors.js';
import { HEALTH } from './health.js';
import { PREFIX_BYTES } from './messages.js';
import { ProtoJson } from './protojson.js';
import type { GrpcStream } from './server-stream.js';
import { STATUS_NAMES } from './status.js';

// https://github.com/grpc/grpc/blob/master/doc/server-reflection.md. v1 and v1alpha differ only in name.

const QUESTIONS = {
  fileByFilename: [3, 'string?'],
  fileContainingSymbol: [4, 'string?'],
  fileContainingExtension: [5, 'ExtensionRequest'],
  allExtensionNumbersOfType: [6, 'string?'],
  listServices: [7, 'string?'],
} as const;
const ANSWERS = {
  fileDescriptorResponse: [4, 'FileDescriptorResponse'],
  allExtensionNumbersResponse: [5, 'ExtensionNumberResponse'],
  listServicesResponse: [6, 'ListServiceResponse'],
  errorResponse: [7, 'ErrorResponse'],
} as const;
const [REQUEST, RESPONSE] = ['ServerReflectionRequest', 'ServerReflectionResponse'];

const SCHEMA: ProtoSchema = {
  enums: {},
  messages: {
    [REQUEST]: { host: [1, 'string'], ...QUESTIONS },
    [RESPONSE]: { ...inOrder({ validHost: 'string', originalRequest: REQUEST }), ...ANSWERS },
    ExtensionRequest: inOrder({ containingType: 'string', extensionNumber: 'int32' }),
    FileDescriptorResponse: inOrder({ fileDescriptorProto: 'bytes[]' }),
    ExtensionNumberResponse: inOrder({ baseTypeName: 'string', extensionNumber: 'int32[]' }),
    ListServiceResponse: inOrder({ service: 'ServiceResponse[]' }),
    ServiceResponse: inOrder({ name: 'string' }),
    ErrorResponse: inOrder({ errorCode: 'int32', errorMessage: 'string' }),
  },
};
const proto = new ProtoJson(SCHEMA);

const REFLECTION = ['v1', 'v1alpha'].map(
  (version): DescribedService => ({
    ...SCHEMA,
    name: `grpc.reflection.${version}.ServerReflection`,
    methods: [
      {
        name: 'ServerReflectionInfo',
        request: REQUEST,
        response: RESPONSE,
        clientStreaming: true,
        serverStreaming: true,
      },
    ],
    published: {
      oneofs: {
        [REQUEST]: ['message_request', ...Object.keys(QUESTIONS)],
        [RESPONSE]: ['message_response', ...Object.keys(ANSWERS)],
      },
    },
  }),
);

function a2aService(version: ProtocolVersion): DescribedService {
  const service = servingOf(version).grpcService;
  const methods = OPERATION_NAMES.map((operation) => {
    const [name, request, response] = service.methods[operation];
    return { name, request, response, serverStreaming: isStreaming(operation) };
  });
  return { ...service, methods };
}

/** Describes the services of the versions that are served, for tools such as grpcurl. */
export class ReflectionService {
  readonly #services: DescribedService[];
  readonly #files: ProtoFile[];

  constructor(versions: readonly ProtocolVersion[]) {
    this.#services = [...versions.map(a2aService), HEALTH, ...REFLECTION];
    this.#files = [...this.#services.map(describeService), ...WELL_KNOWN_FILES];
  }

  async serve(stream: GrpcStream): Promise<void> {
    for await (const bytes of stream.readEach(UNCOUNTED_BYTES)) {
      const request = proto.decode(REQUEST, bytes, 0);
      const response = { validHost: request.host, originalRequest: request, ...this.#answer(request) };
      await stream.write(proto.encode(RESPONSE, response, undefined, PREFIX_BYTES));
    }
    stream.end();
  }

  #answer({ listServices, fileByFilename, fileContainingSymbol, allExtensionNumbersOfType }: Fields): Fields {
    if (listServices !== undefined)
      return { listServicesResponse: { service: this.#services.map(({ name }) => ({ name })) } };
    const symbol = String(fileContainingSymbol ?? allExtensionNumbersOfType);
    const file = this.#files.find(({ name, symbols }) => name === fileByFilename || symbols.has(symbol));
    if (!file)
      return {
        errorResponse: {
          errorCode: STATUS_NAMES.indexOf('NOT_FOUND'),
          errorMessage: 'No such file, symbol or extension',
        },
      };
    if (allExtensionNumbersOfType !== undefined) return { allExtensionNumbersResponse: { baseTypeName: symbol } };
    return {
      fileDescriptorResponse: { fileDescriptorProto: [file, ...file.imports].map(({ descriptor }) => descriptor) },
    };
  }
}
