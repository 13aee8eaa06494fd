import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import {
  type Cell,
  type FleetReport,
  fleetSummaryOf,
  notesOf,
  passes,
  type Report,
  rowsOf,
  summaryOf,
} from '../../check/report.js';
import { BINDING_NAMES } from '../../model/operations.js';
import { allowOriginFlag, headerFlag, trustKeysFlag } from '../flags/calling.js';
import { seconds, UsageError, versionsFlag } from '../flags/parsers.js';
import { type Colour, oneLine, paint, printJson } from '../terminal.js';

interface CheckFlags {
  json?: boolean;
  html?: string;
  send?: boolean;
  header?: Record<string, string>;
  allowOrigin?: string[];
  trustKeys?: string;
  timeout?: number;
  versions?: string[];
}

export function addCheckCommand(program: Command): void {
  program
    .command('check')
    .description('Report which official SDK clients can use an agent, and how to fix any problems')
    .argument('<url>', "the agent's URL, its card's URL, or the root of a server with several agents")
    .option('--send', 'also run real tasks: a message and a stream for each version and binding')
    .option('--json', 'print the report as JSON')
    .option('--html <file>', 'also write the report as an HTML page')
    .addOption(headerFlag())
    .addOption(allowOriginFlag())
    .addOption(trustKeysFlag())
    .addOption(versionsFlag('the A2A versions whose clients must work'))
    .option('--timeout <seconds>', 'how long to wait for each response (default: 10)', seconds)
    .addHelpText(
      'after',
      `
The exit status is 1 if, for any agent checked, a finding is an error or
no client of a required version works.

Examples:
  a2a-interop check https://agent.example.com
  a2a-interop check http://localhost:8080 --send --header "Authorization: Bearer $TOKEN" --html report.html`,
    )
    .action(async (given: string, flags: CheckFlags) => {
      const [{ checkAll }, { reportPage }, { asWebUrl }] = await Promise.all([
        import('../../check/fleet.js'),
        import('../../check/page.js'),
        import('../../client/discovery.js'),
      ]);
      const url = asWebUrl(given);
      if (!url)
        throw new UsageError('the URL must start with http:// or https://. For a card file, use: a2a-interop card');
      const {
        send,
        header: headers,
        allowOrigin: allowOrigins,
        trustKeys: trustedKeys,
        timeout: timeoutMs,
        versions,
      } = flags;
      const report = await checkAll(url, { send, headers, allowOrigins, trustedKeys, timeoutMs, versions });
      if (flags.json) printJson(report);
      else if ('agents' in report) printFleetReport(report);
      else printReport(report);
      if (flags.html) await writeFile(flags.html, reportPage(url.origin + url.pathname, report));
      process.exitCode = ('agents' in report ? report.ok : passes(report)) ? 0 : 1;
    });
}

const COLUMN = 14;
const SEVERITY_COLOURS: Record<string, Colour> = { error: 'red', warning: 'yellow', info: 'cyan' };
const TONE_COLOURS: Record<Cell['tone'], Colour> = { good: 'green', mixed: 'yellow', bad: 'red', quiet: 'dim' };

const style = (colour: Colour, text: string) => paint(process.stdout, colour, text);

function printFleetReport(fleet: FleetReport): void {
  for (const report of fleet.agents) {
    process.stdout.write(`${style('cyan', oneLine(report.url))}\n\n`);
    printReport(report);
    process.stdout.write('\n');
  }
  const lines = fleet.agents.map(
    ({ ok, url }) => `${ok ? style('green', 'passed') : style('red', 'failed')}  ${oneLine(url)}`,
  );
  process.stdout.write([...lines, '', style(fleet.ok ? 'green' : 'red', fleetSummaryOf(fleet)), ''].join('\n'));
}

function printReport(report: Report): void {
  const { findings, repairs } = report;
  const rows = rowsOf(report).map(({ version, name, cells }) => ({ client: `${version}  ${name}`, cells }));
  const width = Math.max(...rows.map(({ client }) => client.length)) + 3;
  const lines = [
    style('dim', ('Client'.padEnd(width) + BINDING_NAMES.map((name) => name.padEnd(COLUMN)).join('')).trimEnd()),
  ];
  for (const { client, cells } of rows) {
    const painted = cells.map(({ text, tone }) => style(TONE_COLOURS[tone], text.padEnd(COLUMN)));
    lines.push((client.padEnd(width) + painted.join('')).trimEnd());
  }
  for (const note of notesOf(report)) lines.push('', oneLine(note));
  for (const { severity, code, message, fix } of findings) {
    lines.push(
      '',
      `${style(SEVERITY_COLOURS[severity] ?? 'dim', severity)} ${style('dim', code)}`,
      `  ${oneLine(message)}`,
      `  ${oneLine(fix)}`,
    );
  }
  if (repairs.length > 0) lines.push('', 'What the gateway would repair:');
  const codeWidth = Math.max(...repairs.map(({ code }) => code.length));
  for (const { code, message } of repairs) lines.push(`  ${style('dim', code.padEnd(codeWidth))}  ${oneLine(message)}`);
  lines.push('', style(passes(report) ? 'green' : 'red', summaryOf(report)), '');
  process.stdout.write(lines.join('\n'));
}
