// Numbers, times and bytes as text. JSON leaves out zeros, and gives 64-bit numbers as strings.

const HEX_ROW = 16;

export const count = (value) => Number(value ?? 0).toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });

export const countIfKnown = (value) => (value === undefined ? '–' : count(value));

export const compact = (value) => Number(value ?? 0).toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const plural = (value, noun) => `${count(value)} ${noun}${Number(value) === 1 ? '' : 's'}`;

export function age(seconds) {
  const [unit, size] = [['d', 86400], ['h', 3600], ['min', 60]].find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export const oldestSeconds = ({ oldestUnackedAge }) => parseFloat(oldestUnackedAge ?? 0);

export const oldestAge = (summary) => (summary.backlog > 0 ? age(oldestSeconds(summary)) : '–');

/** Gives the time in the browser's zone, with its date unless that is today's. */
export function time(instant) {
  const date = new Date(instant);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString('en-GB', { timeStyle: 'medium', ...(!today && { dateStyle: 'medium' }) });
}

export const idOf = (name) => name.slice(name.lastIndexOf('/') + 1);

export const toBase64 = (text) => btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''));

export const fromBase64 = (data = '') => Uint8Array.from(atob(data), (char) => char.charCodeAt(0));

/** Returns undefined for binary data. Bytes that were cut short may end within a character. */
export function asText(bytes, cutShort) {
  try {
    const text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes, { stream: cutShort });
    return /[^\P{Cc}\t\n\r]/u.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

export function asHex(bytes) {
  const digits = Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0'));
  return Array.from({ length: Math.ceil(digits.length / HEX_ROW) }, (_, row) => digits.slice(row * HEX_ROW, (row + 1) * HEX_ROW).join(' '))
    .join('\n');
}
