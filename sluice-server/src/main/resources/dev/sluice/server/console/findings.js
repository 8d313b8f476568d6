// Why a subscription has the health that it has, and what to do about it.

import { $, notice, patch } from './dom.js';
import { levelOf } from './health.js';

/** Any other kind is shown by its own name, such as "Hot key" for HOT_KEY. */
const TITLES = { FAILURES: 'Many failures', POISON: 'Poison message' };

const titleOf = (kind) => TITLES[kind] ?? kind[0] + kind.slice(1).toLowerCase().replaceAll('_', ' ');

/** The diagnosis is read less often than the status. Unless the two agree, the status's own reason is shown. */
export function showFindings({ health, reason }, diagnosis, stale) {
  const findings = diagnosis?.summary.health === health ? diagnosis.findings ?? [] : [];
  const { tone, label, past } = levelOf(health);
  const fine = stale ? 'The doctor found nothing wrong at the last answer.' : 'The doctor finds nothing wrong.';
  patch(
    $('#findings'),
    !findings.length && notice(tone, stale ? past : label, reason ?? fine),
    ...findings.map(({ kind, what, advice, needsAction }) => notice(needsAction ? 'bad' : 'accent', titleOf(kind), what, advice)),
  );
}
