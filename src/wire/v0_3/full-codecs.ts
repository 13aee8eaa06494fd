import type { FullCodec } from '../codec.js';
import { withRequestReaders } from '../read/requests.js';
import { toUtc } from '../read/scalars.js';
import { writeCard03 } from './card.js';
import { jsonCodec, jsonStyle, writeJsonPushConfig } from './json.js';
import { protoCodec, protoStyle, writeProtoPushConfig } from './proto.js';
import { requestSpellings } from './request-spellings.js';
import { sharedResponseWriters } from './response-writers.js';

export const fullJsonCodec: FullCodec = {
  ...jsonCodec,
  readers: withRequestReaders(jsonCodec.readers, requestSpellings('json')),
  writers: {
    ...jsonCodec.writers,
    ...sharedResponseWriters({ ...jsonStyle, timestamp: (time) => time, hasKinds: true }),
    card: (card) => writeCard03(card, 'pure'),
    pushConfig: writeJsonPushConfig,
    listPushConfigsResponse: ({ configs }, translation) =>
      configs.map((config) => writeJsonPushConfig(config, translation)),
    empty: () => null,
  },
};

export const fullProtoCodec: FullCodec = {
  ...protoCodec,
  readers: withRequestReaders(protoCodec.readers, requestSpellings('proto')),
  writers: {
    ...protoCodec.writers,
    ...sharedResponseWriters({ ...protoStyle, timestamp: toUtc, hasKinds: false }),
    // Some clients read this card as the JSON-RPC shape, not as ProtoJSON. Merged schemes parse in both.
    // https://github.com/a2aproject/a2a-python/blob/v0.3.26/src/a2a/client/transports/rest.py#L414-L417
    card: (card) => writeCard03(card, 'merged'),
    pushConfig: writeProtoPushConfig,
    listPushConfigsResponse: ({ configs, nextPageToken }, translation) => ({
      configs: configs.map((config) => writeProtoPushConfig(config, translation)),
      nextPageToken,
    }),
    empty: () => ({}),
  },
};
