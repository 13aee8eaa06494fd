import {
  type Cell,
  type FleetReport,
  fleetSummaryOf,
  notesOf,
  passes,
  type Report,
  rowsOf,
  summaryOf,
} from '../check/report.js';
import { BINDING_NAMES } from '../model/operations.js';
import { type Colour, oneLine, paint } from './terminal.js';

// The report of `check`, as text for a terminal.

const COLUMN = 14;
const SEVERITY_COLOURS: Record<string, Colour> = { error: 'red', warning: 'yellow', info: 'cyan' };
const TONE_COLOURS: Record<Cell['tone'], Colour> = { good: 'green', mixed: 'yellow', bad: 'red', quiet: 'dim' };

const style = (colour: Colour, text: string) => paint(process.stdout, colour, text);

export function printFleetReport(fleet: FleetReport): void {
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

export function printReport(report: Report): void {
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
