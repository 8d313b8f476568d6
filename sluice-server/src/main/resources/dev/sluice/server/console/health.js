// Words and colours for the server's verdict on a subscription. The console has no verdict of its own.

import { badge } from './dom.js';

const LEVELS = {
  NEEDS_ACTION: { tone: 'bad', label: 'Needs action', past: 'Needed action' },
  UNKNOWN: { tone: 'warn', label: 'Unknown', past: 'Unknown' },
  NOTICE: { tone: 'accent', label: 'Notice', past: 'Had a notice' },
  HEALTHY: { tone: 'good', label: 'Healthy', past: 'Was healthy' },
};

export const levelOf = (health) => LEVELS[health] ?? LEVELS.UNKNOWN;

export const healthBadge = (health, stale) => (stale ? badge('idle', levelOf(health).past) : badge(levelOf(health).tone, levelOf(health).label));
