import { useIsAdmin } from "../api/viewer";

/** What someone wrote, or why it cannot be shown. */
export function MessageText({ text, className = "prose" }: { text: string | null; className?: string }) {
  const isAdmin = useIsAdmin();
  if (isAdmin && text) return <span className={className}>{text}</span>;
  const why = !isAdmin ? "Hidden from viewers" : text === null ? "Text not kept" : "No text";
  return <i className={`${className} muted`}>{why}</i>;
}
