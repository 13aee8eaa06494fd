import { client, core, server } from '#installed-sdk';
import { bindSdk, type Shim } from './bind.js';

export type * from './bind.js';

/** The shim's symbols, with the types of the SDK that is installed. */
export type Installed = Shim<{
  core: object;
  server: typeof import('@a2a-js/sdk/server');
  client: typeof import('@a2a-js/sdk/client');
}>;

const shim: Installed = bindSdk({ core, server, client });

// Each type is spelled out. Left to inference, the declarations would name the major that this was built beside.

/** True if the installed SDK is 1.x, and false if it is 0.3. */
export const IS_A2A_V1: Installed['IS_A2A_V1'] = shim.IS_A2A_V1;
/** The SDK's role for a message from the caller. */
export const ROLE_USER: Installed['ROLE_USER'] = shim.ROLE_USER;
/** The SDK's role for a message from the agent. */
export const ROLE_AGENT: Installed['ROLE_AGENT'] = shim.ROLE_AGENT;
/** The SDK's state for a task that has been accepted, but not started. */
export const TS_SUBMITTED: Installed['TS_SUBMITTED'] = shim.TS_SUBMITTED;
/** The SDK's state for a task that is running. */
export const TS_WORKING: Installed['TS_WORKING'] = shim.TS_WORKING;
/** The SDK's state for a task that has succeeded. */
export const TS_COMPLETED: Installed['TS_COMPLETED'] = shim.TS_COMPLETED;
/** The SDK's state for a task that has failed. */
export const TS_FAILED: Installed['TS_FAILED'] = shim.TS_FAILED;
/** The SDK's state for a task that is waiting for the caller's answer. */
export const TS_INPUT_REQUIRED: Installed['TS_INPUT_REQUIRED'] = shim.TS_INPUT_REQUIRED;
/** The SDK's state for a task that is waiting for credentials. */
export const TS_AUTH_REQUIRED: Installed['TS_AUTH_REQUIRED'] = shim.TS_AUTH_REQUIRED;
/** The SDK's state for a task that was cancelled. */
export const TS_CANCELED: Installed['TS_CANCELED'] = shim.TS_CANCELED;
/** The SDK's state for a task that the agent declined to do. */
export const TS_REJECTED: Installed['TS_REJECTED'] = shim.TS_REJECTED;
/** The name of the JSON-RPC binding. */
export const TP_JSONRPC: Installed['TP_JSONRPC'] = shim.TP_JSONRPC;
/** The name of the HTTP+JSON binding. */
export const TP_HTTP_JSON: Installed['TP_HTTP_JSON'] = shim.TP_HTTP_JSON;
/** The name of the gRPC binding. */
export const TP_GRPC: Installed['TP_GRPC'] = shim.TP_GRPC;

export const makeTextPart: Installed['makeTextPart'] = shim.makeTextPart;
export const isTextPart: Installed['isTextPart'] = shim.isTextPart;
export const isFilePart: Installed['isFilePart'] = shim.isFilePart;
export const isDataPart: Installed['isDataPart'] = shim.isDataPart;
export const partText: Installed['partText'] = shim.partText;
export const partMetadata: Installed['partMetadata'] = shim.partMetadata;
export const setPartMetadata: Installed['setPartMetadata'] = shim.setPartMetadata;
export const partKindLabel: Installed['partKindLabel'] = shim.partKindLabel;
export const makeFilePartWithUri: Installed['makeFilePartWithUri'] = shim.makeFilePartWithUri;
export const makeFilePartWithBytes: Installed['makeFilePartWithBytes'] = shim.makeFilePartWithBytes;
export const makeDataPart: Installed['makeDataPart'] = shim.makeDataPart;
export const makeDataPartFromBlob: Installed['makeDataPartFromBlob'] = shim.makeDataPartFromBlob;
export const filePartUri: Installed['filePartUri'] = shim.filePartUri;
export const filePartBytes: Installed['filePartBytes'] = shim.filePartBytes;
export const filePartMimeType: Installed['filePartMimeType'] = shim.filePartMimeType;
export const filePartName: Installed['filePartName'] = shim.filePartName;
export const dataPartDict: Installed['dataPartDict'] = shim.dataPartDict;
export const dataPartBlobBytes: Installed['dataPartBlobBytes'] = shim.dataPartBlobBytes;

export const a2aToDict: Installed['a2aToDict'] = shim.a2aToDict;
export const metaToDict: Installed['metaToDict'] = shim.metaToDict;
export const metadataGet: Installed['metadataGet'] = shim.metadataGet;
export const setStructMetadata: Installed['setStructMetadata'] = shim.setStructMetadata;
export const setEventMetadata: Installed['setEventMetadata'] = shim.setEventMetadata;
export const makeMessage: Installed['makeMessage'] = shim.makeMessage;
export const makeTask: Installed['makeTask'] = shim.makeTask;
export const makeArtifact: Installed['makeArtifact'] = shim.makeArtifact;
export const makeTaskStatus: Installed['makeTaskStatus'] = shim.makeTaskStatus;
export const makeTaskStatusUpdateEvent: Installed['makeTaskStatusUpdateEvent'] = shim.makeTaskStatusUpdateEvent;
export const makeTaskArtifactUpdateEvent: Installed['makeTaskArtifactUpdateEvent'] = shim.makeTaskArtifactUpdateEvent;
export const publishEvent: Installed['publishEvent'] = shim.publishEvent;
export const readPublishedEvent: Installed['readPublishedEvent'] = shim.readPublishedEvent;
export const taskState: Installed['taskState'] = shim.taskState;
export const normalizeMessage: Installed['normalizeMessage'] = shim.normalizeMessage;
export const roleToStr: Installed['roleToStr'] = shim.roleToStr;
export const addActivatedExtension: Installed['addActivatedExtension'] = shim.addActivatedExtension;

export const parseAgentCard: Installed['parseAgentCard'] = shim.parseAgentCard;
export const buildAgentCard: Installed['buildAgentCard'] = shim.buildAgentCard;
export const agentCardUrl: Installed['agentCardUrl'] = shim.agentCardUrl;
export const makeApiKeyScheme: Installed['makeApiKeyScheme'] = shim.makeApiKeyScheme;

export const makeClientConfig: Installed['makeClientConfig'] = shim.makeClientConfig;
export const rebindClientFactoryFetch: Installed['rebindClientFactoryFetch'] = shim.rebindClientFactoryFetch;
export const sendMessage: Installed['sendMessage'] = shim.sendMessage;
export const streamItemKind: Installed['streamItemKind'] = shim.streamItemKind;
export const readStreamItem: Installed['readStreamItem'] = shim.readStreamItem;
export const makeStreamNormalizer: Installed['makeStreamNormalizer'] = shim.makeStreamNormalizer;

export const attachA2aRoutesToApp: Installed['attachA2aRoutesToApp'] = shim.attachA2aRoutesToApp;
