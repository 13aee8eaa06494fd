import { artifact, connect, RemoteA2aAgent, reply, toA2a, working } from 'a2a-interop';
import { testAgent } from 'a2a-interop/testing';

// Unlike a type alias, an interface has no implicit index signature.
interface Line {
  item: string;
  note?: string;
}
interface Order {
  total: number;
  lines: Line[];
}
declare const order: Order;
const parts = [{ data: order, metadata: order }];

artifact({ data: order });
artifact({ data: order.lines });
artifact({ data: { order } });
artifact(['Your order', ...parts], { name: 'order', metadata: order });
reply({ data: order, metadata: order });
working({ data: order });

toA2a({
  card: { name: 'A', description: 'B' },
  async *run() {
    yield { artifactUpdate: { artifact: { parts, metadata: order }, metadata: order } };
    yield {
      statusUpdate: { status: { state: 'TASK_STATE_WORKING', message: { parts, metadata: order } }, metadata: order },
    };
    yield { message: { parts, metadata: order } };
  },
});

const remote = new RemoteA2aAgent('http://localhost');
remote.send({ data: order }, { metadata: order });
remote.send({ parts, metadata: order });
remote.stream(parts, { metadata: order });

const connection = await connect('http://localhost');
connection.sendMessage({ message: { messageId: 'm', role: 'ROLE_USER', parts, metadata: order }, metadata: order });
connection.sendStreamingMessage({ message: { messageId: 'm', role: 'ROLE_USER', parts }, metadata: order });

const file = { raw: new Uint8Array(1), mediaType: 'image/png' };
artifact([file, { raw: Buffer.from('a') }, { raw: 'AA==' }]);
connection.sendMessage({ message: { messageId: 'm', role: 'ROLE_USER', parts: [file] } });
const tested: RemoteA2aAgent = testAgent({
  card: { name: 'A', description: 'B' },
  run: () => ({ message: { parts: [file] } }),
}).as('alice', { version: '0.3' });
const { message } = await tested.send({ parts: [file] });
message?.parts[0]?.raw satisfies string | undefined;

// @ts-expect-error Bytes go in a part.
artifact(file.raw);
// @ts-expect-error Metadata has keys.
artifact('Hi', { metadata: 'text' });
// @ts-expect-error
remote.send('Hi', { metadata: 3 });
// @ts-expect-error Data goes in a part.
artifact(order);
