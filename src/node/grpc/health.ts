import { once } from 'node:events';
import { sleep } from '../../model/async.js';
import { UNCOUNTED_BYTES } from '../../model/budget.js';
import type { Router } from '../../server/http/router.js';
import { inOrder } from '../../wire/protobuf.js';
import { servingOf } from '../../wire/serving.js';
import type { DescribedService } from './descriptors.js';
import { PREFIX_BYTES } from './messages.js';
import { ProtoJson } from './protojson.js';
import type { GrpcStream } from './server-stream.js';
import { plainTrailers } from './trailers.js';

/** https://github.com/grpc/grpc/blob/master/doc/health-checking.md */
export const HEALTH: DescribedService = {
  name: 'grpc.health.v1.Health',
  methods: [
    { name: 'Check', request: 'HealthCheckRequest', response: 'HealthCheckResponse' },
    { name: 'Watch', request: 'HealthCheckRequest', response: 'HealthCheckResponse', serverStreaming: true },
  ],
  enums: { ServingStatus: ['UNKNOWN', 'SERVING', 'NOT_SERVING', 'SERVICE_UNKNOWN'] },
  messages: {
    HealthCheckRequest: inOrder({ service: 'string' }),
    HealthCheckResponse: inOrder({ status: 'ServingStatus' }),
  },
};

const POLL_MS = 200;
/** Asking the agents costs a query or a request, so it is done less often than looking whether the server is closing. */
const POLLS_PER_CHECK = 10;

const proto = new ProtoJson(HEALTH);
const encode = (status: string) => proto.encode('HealthCheckResponse', { status }, undefined, PREFIX_BYTES);
const statusOf = (isReady: boolean) => (isReady ? 'SERVING' : 'NOT_SERVING');

/** Answers as `/readyz` does, for the server as a whole and for each A2A service. */
export class HealthService {
  readonly #watchers = new Set<GrpcStream>();
  #latest: boolean | undefined;
  #isPolling = false;

  constructor(private readonly router: Router) {}

  async check(stream: GrpcStream): Promise<void> {
    if (await this.#namesKnownService(stream)) return stream.end(encode(statusOf(await this.router.isReady())));
    stream.fail(plainTrailers('NOT_FOUND', 'Unknown service'));
  }

  /** It goes on until `signal` aborts. */
  async watch(stream: GrpcStream, signal: AbortSignal): Promise<void> {
    if (await this.#namesKnownService(stream)) {
      this.#watchers.add(stream);
      if (!this.#isPolling) this.#poll();
      else if (this.#latest !== undefined) this.#sendStatus(stream, this.#latest);
    } else {
      stream.write(encode('SERVICE_UNKNOWN'));
    }
    if (!signal.aborted) await once(signal, 'abort');
    this.#watchers.delete(stream);
    throw signal.reason;
  }

  /** Sends the status to the watchers, if it has changed. */
  announce(isReady: boolean): void {
    if (isReady === this.#latest) return;
    this.#latest = isReady;
    for (const stream of this.#watchers) this.#sendStatus(stream, isReady);
  }

  #sendStatus(stream: GrpcStream, isReady: boolean): void {
    stream.write(encode(statusOf(isReady)));
  }

  /** One loop serves all the watchers, and runs only while there are any. */
  async #poll(): Promise<void> {
    this.#isPolling = true;
    this.#latest = undefined;
    let isChecking = false;
    for (let polls = 0; this.#watchers.size > 0; polls++) {
      if (this.router.isClosing) {
        this.announce(false);
      } else if (polls % POLLS_PER_CHECK === 0 && !isChecking) {
        isChecking = true;
        this.router.isReady().then((isReady) => {
          isChecking = false;
          this.announce(isReady);
        });
      }
      await sleep(POLL_MS, { background: true });
    }
    this.#isPolling = false;
  }

  async #namesKnownService(stream: GrpcStream): Promise<boolean> {
    const { service } = proto.decode('HealthCheckRequest', await stream.read(UNCOUNTED_BYTES), 0);
    return !service || this.router.settings.versions.some((version) => servingOf(version).grpcService.name === service);
  }
}
