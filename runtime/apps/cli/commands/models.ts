import { datedPricing } from '../../../../wires/models.js';
import { knownProvider } from '../../../core/config/providers.js';
import { describePrice, distinctProviders } from '../../../features/setup/draft-slot.js';
import type { Invocation } from '../invocation.js';

export async function models({ terminal, options, args: [name] }: Invocation): Promise<void> {
  const rows = (name ? [knownProvider(name)] : distinctProviders()).flatMap(([provider, known]) =>
    known.models.flatMap((facts) => facts.kinds.map((kind) => ({ provider, kind, facts }))),
  );
  if (options.json) {
    return terminal.json(
      rows.map(({ provider, kind, facts }) => ({
        provider,
        model: facts.id,
        kind,
        pricing: datedPricing(facts),
        currency: facts.price && (facts.price.currency ?? 'USD'),
        shutdown: facts.shutdown?.date,
        source: facts.price?.source ?? facts.shutdown?.source ?? facts.source,
      })),
    );
  }
  const cells = rows.map(({ provider, kind, facts }) => {
    const { id, price, shutdown } = facts;
    return [provider, id, kind, describePrice(facts), price?.source.date ?? '', shutdown?.date ?? ''];
  });
  terminal.table([['PROVIDER', 'MODEL', 'KIND', 'PRICE', 'AS OF', 'SHUTDOWN'], ...cells]);
  terminal.note('Any other model works too, with a price of your own. --json gives each tier and source.');
}
