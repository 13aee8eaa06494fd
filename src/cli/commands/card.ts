import { type Command, Option } from 'commander';
import { type CardLayout, writeCard } from '../../wire/convert.js';
import { VERSION_IDS } from '../../wire/versions.js';
import { allowOriginFlag, trustKeysFlag } from '../flags/calling.js';
import { printJson, warn } from '../terminal.js';

export function addCardCommand(program: Command): void {
  program
    .command('card')
    .description('Repair an agent card of any version, and print it for the version you choose')
    .argument('<source>', "a card file, a card's URL, or an agent's URL")
    .addOption(
      new Option('--as <shape>', 'the format to print; clients of both versions can read hybrid')
        .choices([...VERSION_IDS.toReversed(), 'hybrid'])
        .default('hybrid'),
    )
    .addOption(allowOriginFlag())
    .addOption(trustKeysFlag())
    .addHelpText(
      'after',
      `
Examples:
  a2a-interop card agent-card.json --as 1.0 > repaired.json
  a2a-interop card https://agent.example.com`,
    )
    .action(async (source: string, flags: { as: CardLayout; allowOrigin?: string[]; trustKeys?: string }) => {
      const [{ discover }, { NODE_CLIENT_PLATFORM }] = await Promise.all([
        import('../../client/discovery.js'),
        import('../../node/client-platform.js'),
      ]);
      const {
        card: signed,
        repairs,
        unknownFields,
      } = await discover(
        source,
        { allowOrigins: flags.allowOrigin, trustedKeys: flags.trustKeys },
        NODE_CLIENT_PLATFORM,
      );
      const { signatures, ...card } = signed;
      const written = writeCard(card, flags.as);

      for (const repair of repairs) warn(repair);
      for (const key of Object.keys(unknownFields)) warn(`${key} is not part of A2A, and is left out`);
      if (signatures) warn('signatures would not verify on the rewritten card, and are left out');
      const { protocolVersion } = written;
      if (
        protocolVersion !== undefined &&
        !card.supportedInterfaces.some((offered) => offered.protocolVersion === '0.3')
      ) {
        warn(
          `the card offers no 0.3 interface, so it says ${protocolVersion}. For 0.3 clients, run: a2a-interop gateway <agent>`,
        );
      }
      const isLeftOut = (offered: (typeof card.supportedInterfaces)[number]) =>
        offered.tenant || !String(protocolVersion).startsWith(offered.protocolVersion);
      if (flags.as === '0.3' && card.supportedInterfaces.some(isLeftOut))
        warn('a 0.3 card has one version and no tenants, so the others are left out');
      if (flags.as === '1.0' && card.capabilities.stateTransitionHistory)
        warn('capabilities.stateTransitionHistory is not part of 1.0, and is left out');
      printJson(written);
    });
}
