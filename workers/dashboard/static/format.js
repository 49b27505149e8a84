// Numbers, amounts and times as people read them.

const CEILING = 2 ** 52;
const BYTE_UNITS = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];
const TIME_UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];

const whole = new Intl.NumberFormat("en");
const fractional = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const rounded = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 2 });

export const count = (number) => whole.format(number);
export const compact = (number) => short.format(number);
export const decimal = (number) => (number > 0 && number < 0.01 ? "<0.01" : rounded.format(number));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const isUnlimited = (amount) => amount >= CEILING;

export const isBytes = (resource) => ["memory", "ephemeral-storage"].includes(resource) || resource.startsWith("hugepages-");

/** Quota is counted in millicores for cpu, and in whole units for the rest. */
export function amount(resource, value) {
  if (isUnlimited(value)) return "∞";
  if (resource === "cpu") return fractional.format(value / 1000);
  if (!isBytes(resource)) return fractional.format(value);
  const power = Math.max(0, BYTE_UNITS.findLastIndex((_, index) => value >= 1024 ** index));
  return rounded.format(value / 1024 ** power) + BYTE_UNITS[power];
}

/** The two largest units, as in `3m 20s`, rounded as the command line rounds them. */
export function duration(ms) {
  if (ms < 1000) return ms >= 1 ? `${Math.round(ms)}ms` : "0s";
  const seconds = Math.round(ms / 1000);
  const index = TIME_UNITS.findIndex(([, length]) => seconds >= length);
  const [[unit, length], [nextUnit, nextLength] = []] = TIME_UNITS.slice(index);
  const rest = nextUnit ? Math.floor((seconds % length) / nextLength) : 0;
  return `${Math.floor(seconds / length)}${unit}${rest ? ` ${rest}${nextUnit}` : ""}`;
}

export const age = (ms) => (ms < 1000 ? "0s" : duration(ms));

export function clock(at, withSeconds = true) {
  const second = withSeconds ? "2-digit" : undefined;
  return new Date(at).toLocaleTimeString(undefined, { hour: "2-digit", minute: "2-digit", second, hourCycle: "h23" });
}

/** With its date, unless that is today. */
export function moment(at) {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clock(at) : `${date.toLocaleDateString(undefined, { month: "short", day: "numeric" })}, ${clock(at)}`;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
