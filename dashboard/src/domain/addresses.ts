const PLATFORM_ALIASES = new Map([
  ["tg", "telegram"],
  ["wa", "whatsapp"],
]);

/** Returns the canonical platform of `address`, such as `telegram` for `TG:1`, or an empty text if it has none. */
export function getChannelType(address: string) {
  const prefix = /^\s*([a-z][\w-]*)\s*:/i.exec(address)?.[1]?.toLowerCase() ?? "";
  return PLATFORM_ALIASES.get(prefix) ?? prefix;
}

const stripPlatform = (address: string) => address.slice(address.indexOf(":") + 1).trim();

/** Returns the bare id of `sender`, which may be given as an address on the platform of `chat`. */
export const toBareSender = (sender: string, chat: string) =>
  getChannelType(sender) && getChannelType(sender) === getChannelType(chat) ? stripPlatform(sender) : sender.trim();

/** Rewrites an address in a search to the form in which rows show it. */
export const normalizeSearch = (search: string) =>
  search
    .replace(/^\s*telegram:/i, "tg:")
    .replace(/^\s*wa:/i, "whatsapp:")
    .replace(/^(\S+:\S+) · .*/, "$1");

/** Splits a list of addresses at commas, semicolons, and whitespace before a platform. */
export const splitAddresses = (text: string) =>
  text
    .trim()
    .split(/\s*[,;]\s*|\s+(?=[a-z][\w-]*:)/i)
    .filter(Boolean);
