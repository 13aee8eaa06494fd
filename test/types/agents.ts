import {
  type Agent,
  all,
  apiKeyAuth,
  type Caller,
  completed,
  fromAiSdk,
  inputRequired,
  RemoteA2aAgent,
  reply,
  toA2a,
} from 'a2a-interop';
import { type LanguageModel, streamText } from 'ai';
import { expectTypeOf } from 'vitest';

declare const model: LanguageModel;
const card = { name: 'A', description: 'B' };
const remote = new RemoteA2aAgent('http://localhost');

// An agent may say who its callers are.
({ card, run: () => 'Hi', authenticate: apiKeyAuth({ alice: 'key' }) }) satisfies Agent;
({
  card,
  authenticate({ headers, query }) {
    expectTypeOf(query).toEqualTypeOf<URLSearchParams>();
    return headers['x-user'] === 'alice' && { id: 'alice' };
  },
  run({ caller }) {
    expectTypeOf(caller).toEqualTypeOf<Caller | undefined>();
    return 'Hi';
  },
}) satisfies Agent;
// @ts-expect-error A key is not a hook.
({ card, run: () => 'Hi', authenticate: 'key' }) satisfies Agent;

// What a generator returns counts as a last yield, so it must be an output.
// Each mistake is on one line, since the compiler may blame the call or the method.

// biome-ignore format: one line
// @ts-expect-error
toA2a({ card, async *run() { yield 'Hi'; return { total: 3 }; } });

// biome-ignore format: one line
// @ts-expect-error
toA2a({ card, *run() { yield 'Hi'; return { total: 3 }; } });

// biome-ignore format: one line
// @ts-expect-error
({ card, async *run() { yield 'Hi'; return { total: 3 }; } }) satisfies Agent;

const unannotated = {
  card,
  async *run() {
    yield 'Hi';
    return { total: 3 };
  },
};
// @ts-expect-error
toA2a(unannotated);

// @ts-expect-error The same holds for a function.
toA2a({ card, run: async () => ({ total: 3 }) });

// Every proper ending compiles: inline, with `satisfies`, and in an object that is passed later.
toA2a({
  card,
  async *run({ text }) {
    if (text === 'ask') return yield inputRequired('x');
    if (text === 'text') return 'text';
    if (text === 'status') return completed();
    if (text === 'nothing') return;
    yield 'Hi';
  },
});

({
  card,
  async *run({ text }) {
    if (text === 'ask') return yield inputRequired('x');
    if (text === 'text') return 'text';
    if (text === 'status') return completed();
    if (text === 'nothing') return;
    yield 'Hi';
  },
}) satisfies Agent;

const later = {
  card,
  async *run({ text }: { text: string }) {
    if (text === 'text') return 'text';
    if (text === 'status') return completed();
    if (text === 'nothing') return;
    yield 'Hi';
  },
};
toA2a(later);

const endless = {
  card,
  async *run() {
    yield 'Hi';
  },
};
toA2a(endless);

// Alone, so that no other return can widen its type.
toA2a({
  card,
  async *run() {
    return yield inputRequired('x');
  },
});

toA2a({
  card,
  *run({ text }) {
    if (!text) return yield inputRequired('x');
    yield 'Hi';
    return completed();
  },
});

toA2a({
  card,
  async *run(turn) {
    yield* remote.run(turn);
    yield* fromAiSdk(streamText({ model, prompt: turn.text }));
    return yield* remote.run(turn);
  },
});

toA2a({
  card,
  async *run(turn) {
    async function* count() {
      return (yield* remote.delegate(turn, { input: ['a', { data: { b: 1 } }], key: 'count' })).parts.length;
    }
    const [outcome, parts] = yield* all(remote.delegate(turn), count());
    const rest = yield* all(...['a', 'b'].map((input) => remote.delegate(turn, { input })));
    // @ts-expect-error an outcome has none of the delegate's ids
    outcome.task;
    return `${outcome.text} ${parts.toFixed()} ${rest.map(({ state }) => state)}`;
  },
});

toA2a(remote);
toA2a({ card, run: (turn) => remote.run(turn) });
toA2a({ card, run: ({ text, signal }) => fromAiSdk(streamText({ model, prompt: text, abortSignal: signal })) });
toA2a({ card, run: () => 'Hi' });
toA2a({ card, run: () => ['Hi', completed()] });
toA2a({ card, run: async ({ text }) => (text ? reply(text) : undefined) });
toA2a({ card, async run() {} });
