import type { Wire } from '../bindings/transport.js';
import { isAuthError } from '../model/errors.js';
import { isTerminal } from '../model/task.js';
import type { StockClient } from '../peers/stock/client.js';
import { type EndpointFault, type ExaminedEndpoint, examineEndpoint } from './endpoints.js';
import type { Findings } from './findings.js';
import type { GatewayTrial } from './gateway-trial.js';
import type { Prober } from './prober.js';
import { classifyProbe, errorClause, nameOfWire, rejectsPlainText } from './probes.js';
import { type Fault, faultFor, REDIRECTED } from './reading/faults.js';
import { nameOfState, type Outcome } from './reading/outcome.js';
import { quote } from './reading/refusal.js';
import { lastStatus, type Run, type SendOperation } from './recording/run.js';
import type { SdkVerdict } from './report.js';
import { examineStream } from './streams.js';

type Verdicts = Map<StockClient, SdkVerdict>;

/** Judges the SDKs that would call one wire. With `operations`, it does so by what they get from real tasks. */
export class WireExaminer {
  constructor(
    private readonly prober: Prober,
    private readonly trial: GatewayTrial,
    private readonly findings: Findings,
    private readonly operations: readonly SendOperation[],
  ) {}

  async examine(wire: Wire, sdks: readonly StockClient[]): Promise<Verdicts> {
    // Some agents take only one type of JSON-RPC id.
    const endpoints = new Map<string | undefined, ExaminedEndpoint>();
    const verdicts: Verdicts = new Map();
    const senders: StockClient[] = [];
    const idOf = (sdk: StockClient) => (wire.binding === 'JSONRPC' ? sdk.answers.jsonRpc.id : undefined);
    for (const id of new Set(sdks.map(idOf)))
      endpoints.set(id, await examineEndpoint(wire, this.prober, this.findings, { id }));
    const best = [...endpoints.values()].find(({ fault }) => !fault);

    for (const sdk of sdks) {
      const endpoint = endpoints.get(idOf(sdk)) as ExaminedEndpoint;
      if (this.operations.length > 0 && !(best && endpoint.fault)) senders.push(sdk);
      else verdicts.set(sdk, this.#judgeEndpoint(wire, sdk, endpoint));
    }
    const [first] = senders;
    if (first) {
      const runs: Run[] = [];
      for (const operation of this.operations) runs.push(await this.prober.send(wire, operation, { id: idOf(first) }));
      for (const [sdk, verdict] of await this.#judgeRuns(runs, senders, endpoints.get(idOf(first))?.fault))
        verdicts.set(sdk, verdict);
    }
    for (const [sdk, verdict] of verdicts) {
      const problem = await this.#examineAccept(wire, sdk, endpoints.get(idOf(sdk)) as ExaminedEndpoint);
      if (problem) verdicts.set(sdk, { ...verdict, ok: false, problem, ...(verdict.send && { send: false }) });
    }
    return verdicts;
  }

  /** An agent that refuses an SDK's `Accept` header does so for every plain call, so asking for a task shows it. */
  async #examineAccept(wire: Wire, sdk: StockClient, { probe }: ExaminedEndpoint): Promise<string | undefined> {
    const { id, accept } = sdk.answers.jsonRpc;
    if (wire.binding !== 'JSONRPC' || accept === undefined || classifyProbe(probe) !== 'understood') return undefined;
    const { error, status } = await this.prober.getMissingTask(wire, { id, accept });
    if (status === undefined || (status === probe.status && error?.code === probe.error?.code)) return undefined;
    const sends = accept ? `Accept: ${accept}` : 'no Accept header';
    const message = `${sdk.name} sends ${sends}, which ${nameOfWire(wire)} refuses: ${errorClause(error)}`;
    return this.findings.add('error', 'accept-refused', message, 'Answer such a request with JSON.', { sdks: [sdk] });
  }

  /** Cancels each task that was left open. */
  async cancelOpenTasks(): Promise<void> {
    for (const { wire, arrivals } of await this.prober.recorder.all()) {
      const [id] = arrivals.flatMap(({ event }) => event.task?.id ?? event.statusUpdate?.taskId ?? []);
      if (id && !isTerminal(lastStatus(arrivals)?.state ?? 'TASK_STATE_WORKING')) await this.prober.cancel(wire, id);
    }
  }

  #judgeEndpoint(wire: Wire, sdk: StockClient, { probe, fault }: ExaminedEndpoint): SdkVerdict {
    if (probe.wasRedirected && !sdk.answers.http.followsRedirects) {
      const { code, reason, advice } = REDIRECTED;
      const message = `${sdk.name} cannot call ${nameOfWire(wire)}: ${reason}`;
      return { ok: false, problem: this.findings.add('error', code, message, advice, { sdks: [sdk] }) };
    }
    if (!fault)
      return { ok: true, problem: classifyProbe(probe) === 'locked' ? this.findings.addCredentialsNeeded() : null };
    const ok = fault.messages === 'likely';
    return { ok, problem: this.#report(ok ? 'warning' : 'error', fault) };
  }

  #report(severity: 'error' | 'warning', { code, message, advice, gateway }: EndpointFault): string {
    return this.findings.add(severity, code, message, advice, gateway);
  }

  async #judgeRuns(runs: Run[], sdks: StockClient[], endpointFault: EndpointFault | undefined): Promise<Verdicts> {
    const forAll = (verdict: SdkVerdict) => new Map(sdks.map((sdk) => [sdk, { ...verdict }]));
    const { error } = runs[0] ?? {};
    if (isAuthError(error)) return forAll({ ok: true, problem: this.findings.addCredentialsNeeded() });
    if (!endpointFault && rejectsPlainText(error))
      return forAll({ ok: true, problem: `it does not take a plain text message: ${errorClause(error)}` });
    // One finding is enough for an endpoint that takes no call at all.
    const isAllRefused = runs.every((run) => run.error);
    if (endpointFault && isAllRefused && !endpointFault.messages)
      return forAll({ ok: false, problem: this.#report('error', endpointFault) });
    const refusedSend =
      endpointFault?.code === 'stream-only-address' && error ? this.#report('error', endpointFault) : undefined;
    if (endpointFault && !isAllRefused && !refusedSend) {
      // A message got through, so the address is right.
      const isAddress = endpointFault.code === 'wrong-address';
      this.#report(
        'warning',
        isAddress
          ? { code: 'get-task-fails', message: endpointFault.message, advice: 'Serve GetTask there too.' }
          : endpointFault,
      );
    }

    const verdicts = forAll({ ok: true, problem: null });
    for (const run of runs) {
      const operation = run.isStream ? 'sendStreamingMessage' : 'sendMessage';
      const intended = run.error ? undefined : await this.trial.intendedOutcome(run.wire, operation);
      const problems =
        refusedSend && !run.isStream
          ? new Map(sdks.map((sdk) => [sdk, refusedSend]))
          : this.#reportFaults(run, operation, sdks, intended);
      if (run.isStream) examineStream(run, this.prober.options.timeoutMs, this.findings);
      if (intended) this.#examineOutcome(intended);
      for (const [sdk, verdict] of verdicts) {
        const problem = problems.get(sdk);
        if (problem || run.end !== 'unfinished') verdict[run.isStream ? 'stream' : 'send'] = !problem;
        if (problem && verdict.ok) Object.assign(verdict, { ok: false, problem });
        else if (run.end === 'unfinished') verdict.problem ??= 'the end of its stream was not seen';
      }
    }
    return verdicts;
  }

  /** Makes one finding for the SDKs that fail alike. Returns each SDK's problem. */
  #reportFaults(
    run: Run,
    operation: SendOperation,
    sdks: StockClient[],
    intended: Outcome | undefined,
  ): Map<StockClient, string> {
    const byReason = new Map<string, Fault & { failing: StockClient[] }>();
    for (const sdk of sdks) {
      const fault = faultFor(sdk, run, intended);
      if (fault)
        byReason.set(fault.reason, { ...fault, failing: [...(byReason.get(fault.reason)?.failing ?? []), sdk] });
    }
    const problems = new Map<StockClient, string>();
    for (const { code, reason, advice, isSdkLimitation, isTimeout, failing } of byReason.values()) {
      const who =
        failing.length === sdks.length && sdks.length > 1
          ? ''
          : ` for ${failing.map(({ name }) => name).join(' and ')}`;
      const message = `A ${run.isStream ? 'stream' : 'message'} over ${nameOfWire(run.wire)} fails${who}: ${reason}`;
      this.findings.add(
        isSdkLimitation ? 'warning' : 'error',
        code,
        message,
        advice,
        isTimeout ? undefined : { sdks: failing, operation },
      );
      for (const sdk of failing) problems.set(sdk, message);
    }
    return problems;
  }

  /** A failure reaches clients intact, and is still no sign of a working agent. */
  #examineOutcome({ state = 'TASK_STATE_COMPLETED', texts }: Outcome): void {
    if (state === 'TASK_STATE_COMPLETED' || !isTerminal(state)) return;
    const message = `The agent's task ends as ${nameOfState(state)}${texts.length > 0 ? `: ${quote(texts.at(-1))}` : ''}`;
    this.findings.add('warning', 'task-failed', message, "If it should take a plain greeting, see the agent's log.");
  }
}
