import type { Fields } from '../../model/json.js';
import { inOrder, type ProtoSchema, type PublishedNames, parseFieldType } from '../../wire/protobuf.js';
import { ProtoJson } from './protojson.js';
import { ERROR_DETAILS } from './status.js';

// Our tables of fields, as the descriptors that reflection gives out.
// https://github.com/protocolbuffers/protobuf/blob/main/src/google/protobuf/descriptor.proto

export interface DescribedMethod {
  name: string;
  request: string;
  response: string;
  clientStreaming?: boolean;
  serverStreaming?: boolean;
}

export interface DescribedService extends ProtoSchema {
  /** With its package. */
  name: string;
  methods: DescribedMethod[];
  published?: PublishedNames;
}

export interface ProtoFile {
  name: string;
  /** The full names of all that it defines. */
  symbols: Set<string>;
  imports: ProtoFile[];
  /** A `FileDescriptorProto`, in base64. */
  descriptor: string;
}

const descriptorProto = new ProtoJson({
  enums: {},
  messages: {
    File: {
      ...inOrder({
        name: 'string',
        package: 'string',
        dependency: 'string[]',
        messageType: 'Message[]',
        enumType: 'Enum[]',
        service: 'Service[]',
      }),
      syntax: [12, 'string'],
    },
    Message: { ...inOrder({ name: 'string', field: 'Field[]', nestedType: 'MapEntry[]' }), oneofDecl: [8, 'Oneof[]'] },
    MapEntry: { ...inOrder({ name: 'string', field: 'Field[]' }), options: [7, 'MessageOptions'] },
    MessageOptions: { mapEntry: [7, 'bool'] },
    Field: {
      name: [1, 'string'],
      number: [3, 'int32'],
      label: [4, 'int32'],
      type: [5, 'int32'],
      typeName: [6, 'string'],
      oneofIndex: [9, 'int32?'],
      jsonName: [10, 'string'],
      proto3Optional: [17, 'bool'],
    },
    Oneof: inOrder({ name: 'string' }),
    Enum: inOrder({ name: 'string', value: 'EnumValue[]' }),
    EnumValue: inOrder({ name: 'string', number: 'int32?' }),
    Service: inOrder({ name: 'string', method: 'Method[]' }),
    Method: {
      ...inOrder({ name: 'string', inputType: 'string', outputType: 'string' }),
      clientStreaming: [5, 'bool'],
      serverStreaming: [6, 'bool'],
    },
  },
});

const SCALAR_TYPES: Record<string, number> = { double: 1, int64: 3, int32: 5, bool: 8, string: 9, bytes: 12 };
const [MESSAGE_TYPE, ENUM_TYPE] = [11, 14];
const [SINGLE, REPEATED] = [1, 3];
const GOOGLE = 'google.protobuf';

const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** Builds one file, with the messages that it is asked for and all that those use. */
class FileBuilder {
  readonly #messages = new Map<string, Fields>();
  readonly #imports = new Set<ProtoFile>();
  readonly #symbols = new Set<string>();

  constructor(
    private readonly packageName: string,
    private readonly schema: ProtoSchema & { published?: PublishedNames },
    private readonly importable: ProtoFile[],
  ) {}

  /** Adds a message, and gives the name by which to refer to it. */
  addMessage(message: string, name = this.schema.published?.names?.[message] ?? message): string {
    const imported = this.importable.find(({ symbols }) => symbols.has(`${GOOGLE}.${name}`));
    if (imported) {
      this.#imports.add(imported);
      return `.${GOOGLE}.${name}`;
    }
    if (!this.#messages.has(name)) {
      // Set first, since a message may lead back to itself.
      this.#messages.set(name, {});
      this.#messages.set(name, this.#describeMessage(message, name));
    }
    return `.${this.#define(name)}`;
  }

  describeService({ name: fullName, methods, published }: DescribedService): Fields {
    const name = fullName.slice(this.packageName.length + 1);
    this.#define(name);
    const method = methods.map(({ request, response, ...rest }) => {
      this.#define(`${name}.${rest.name}`);
      return {
        ...rest,
        inputType: this.addMessage(request, published?.requests?.[rest.name]),
        outputType: this.addMessage(response),
      };
    });
    return { name, method };
  }

  build(name: string, service: Fields[] = []): ProtoFile {
    const imports = [...this.#imports];
    const enumType = Object.entries(this.schema.enums).map(([name, values]) => {
      this.#define(name);
      return { name, value: values.map((value, number) => ({ name: value, number })) };
    });
    const descriptor = descriptorProto.encode('File', {
      name,
      package: this.packageName,
      dependency: imports.map((file) => file.name),
      messageType: [...this.#messages.values()],
      enumType,
      service,
      syntax: 'proto3',
    });
    return { name, symbols: this.#symbols, imports, descriptor: descriptor.toString('base64') };
  }

  #describeMessage(message: string, name: string): Fields {
    const { names = {}, oneofs = {} } = this.schema.published ?? {};
    const [oneof, ...members] = oneofs[message] ?? [];
    const oneofDecl = oneof ? [{ name: oneof }] : [];
    const nestedType: Fields[] = [];
    const field = Object.entries(this.schema.messages[message] ?? {}).map(([jsonName, [number, spec]]): Fields => {
      const { name: type, isMap, isList, keepsDefault } = parseFieldType(spec);
      const fieldName = names[`${message}.${jsonName}`] ?? snakeCase(jsonName);
      const base = { name: fieldName, jsonName, number, label: isMap || isList ? REPEATED : SINGLE };
      this.#define(`${name}.${fieldName}`);
      if (isMap) {
        const entry = `${jsonName.replace(/^./, (letter) => letter.toUpperCase())}Entry`;
        nestedType.push(this.#describeMapEntry(entry, type));
        return { ...base, type: MESSAGE_TYPE, typeName: `.${this.#define(`${name}.${entry}`)}` };
      }
      const plain = { ...base, ...this.#typeOf(type) };
      if (members.includes(jsonName)) return { ...plain, oneofIndex: 0 };
      // An `optional` field is described as the only member of a oneof.
      return keepsDefault
        ? { ...plain, proto3Optional: true, oneofIndex: oneofDecl.push({ name: `_${fieldName}` }) - 1 }
        : plain;
    });
    return { name, field, nestedType, oneofDecl };
  }

  #describeMapEntry(name: string, valueType: string): Fields {
    const field = Object.entries({ key: 'string', value: valueType }).map(([name, type], index) => ({
      name,
      jsonName: name,
      number: index + 1,
      label: SINGLE,
      ...this.#typeOf(type),
    }));
    return { name, field, options: { mapEntry: true } };
  }

  #typeOf(name: string): Fields {
    if (SCALAR_TYPES[name]) return { type: SCALAR_TYPES[name] };
    if (this.schema.enums[name]) return { type: ENUM_TYPE, typeName: `.${this.#define(name)}` };
    return { type: MESSAGE_TYPE, typeName: this.addMessage(name) };
  }

  #define(name: string): string {
    const symbol = `${this.packageName}.${name}`;
    this.#symbols.add(symbol);
    return symbol;
  }
}

function describeWellKnown(
  name: string,
  schema: ProtoSchema & { published?: PublishedNames },
  packageName = GOOGLE,
): ProtoFile {
  const builder = new FileBuilder(packageName, schema, []);
  for (const message in schema.messages) builder.addMessage(message);
  return builder.build(`${packageName.replace('.', '/')}/${name}.proto`);
}

const VALUE = inOrder({
  nullValue: 'NullValue',
  numberValue: 'double',
  stringValue: 'string',
  boolValue: 'bool',
  structValue: 'Struct',
  listValue: 'ListValue',
});

export const WELL_KNOWN_FILES = [
  describeWellKnown('error_details', { enums: {}, messages: ERROR_DETAILS }, 'google.rpc'),
  describeWellKnown('empty', { enums: {}, messages: { Empty: {} } }),
  describeWellKnown('timestamp', { enums: {}, messages: { Timestamp: inOrder({ seconds: 'int64', nanos: 'int32' }) } }),
  describeWellKnown('struct', {
    enums: { NullValue: ['NULL_VALUE'] },
    messages: { Struct: inOrder({ fields: 'map<Value>' }), Value: VALUE, ListValue: inOrder({ values: 'Value[]' }) },
    published: { oneofs: { Value: ['kind', ...Object.keys(VALUE)] } },
  }),
];

/** The file of a service, named after its package: `a2a.v1.A2AService` is in `a2a/v1/a2a.proto`. */
export function describeService(service: DescribedService): ProtoFile {
  const path = service.name.split('.').slice(0, -1);
  const builder = new FileBuilder(path.join('.'), service, WELL_KNOWN_FILES);
  return builder.build(`${path.join('/')}/${path.at(-2)}.proto`, [builder.describeService(service)]);
}
