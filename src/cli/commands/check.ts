import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { passes } from '../../check/report.js';
import { printFleetReport, printReport } from '../check-output.js';
import { allowOriginFlag, headerFlag, trustKeysFlag } from '../flags/calling.js';
import { seconds, versionsFlag } from '../flags/parsers.js';
import { printJson } from '../terminal.js';
import { UsageError } from '../usage-error.js';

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
