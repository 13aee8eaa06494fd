import { toA2aError } from '../../model/errors.js';
import type { Router } from '../../server/http/router.js';
import { MODEL_VERSION } from '../../wire/versions.js';
import { HEALTH, HealthService } from './health.js';
import type { ReflectionService } from './reflection.js';
import type { GrpcStream } from './server-stream.js';
import { errorTrailers, plainTrailers } from './trailers.js';

const REFLECTION_PATH = /^\/grpc\.reflection\.v1(alpha)?\.ServerReflection\/ServerReflectionInfo$/;

/** gRPC's own services. Like `/readyz` and the card, they ask for no credentials. */
export class StandardServices {
  readonly #health: HealthService;
  #reflection: Promise<ReflectionService> | undefined;
  /** Streams that would stay open for as long as their callers liked. */
  readonly #openStreams = new Set<GrpcStream>();

  /** `stopping` aborts when the port closes. */
  constructor(
    private readonly router: Router,
    private readonly stopping: AbortSignal,
  ) {
    this.#health = new HealthService(router);
    stopping.addEventListener('abort', () => this.#endStreams());
  }

  /** Resolves with false if the method is none of theirs. */
  async serve(stream: GrpcStream, signal: AbortSignal): Promise<boolean> {
    const path = String(stream.headers[':path']);
    try {
      if (path === `/${HEALTH.name}/Check`) await this.#health.check(stream);
      else if (path === `/${HEALTH.name}/Watch`)
        await this.#untilStopping(stream, () => this.#health.watch(stream, signal));
      else if (REFLECTION_PATH.test(path)) await this.#untilStopping(stream, () => this.#reflect(stream));
      else return false;
    } catch (error) {
      stream.fail(errorTrailers(toA2aError(error), MODEL_VERSION));
    }
    return true;
  }

  async #reflect(stream: GrpcStream): Promise<void> {
    this.#reflection ??= import('./reflection.js').then(
      (loaded) => new loaded.ReflectionService(this.router.settings.versions),
    );
    await (await this.#reflection).serve(stream);
  }

  async #untilStopping(stream: GrpcStream, serve: () => Promise<void>): Promise<void> {
    this.#openStreams.add(stream);
    try {
      if (this.stopping.aborted) this.#endStreams();
      else await serve();
    } finally {
      this.#openStreams.delete(stream);
    }
  }

  #endStreams(): void {
    this.#health.announce(false);
    const trailers = plainTrailers('UNAVAILABLE', 'The server is shutting down');
    for (const stream of this.#openStreams) stream.fail(trailers);
  }
}
