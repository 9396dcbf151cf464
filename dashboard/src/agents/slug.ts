export const SLUG_HINT = "Lower-case letters, digits, - and _. It names the agent's directory, and cannot be changed.";

/** A slug for a name. Letters that are not Latin, as in 하늘, become their code points. */
export function toSlug(name: string) {
  const latin = name
    .normalize("NFKD")
    .replace(/\p{Mark}/gu, "")
    .toLowerCase();
  const slug = latin.replace(/[^a-z0-9_]+/g, "-").replace(/^[-_]+|-$/g, "");
  const others = slug ? (name.match(/(?!\p{Script=Latin})\p{Letter}/gu) ?? []) : [...name.trim()];
  return [slug, ...others.map((letter) => letter.codePointAt(0)?.toString(16))].filter(Boolean).join("-").slice(0, 64);
}
