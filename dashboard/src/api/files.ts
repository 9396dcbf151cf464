import { credentials, formatAuthorization } from "./credentials";
import { RequestError } from "./hooks";

async function fetchFile(path: string, options?: RequestInit) {
  const headers = { authorization: formatAuthorization(credentials.get().csrfToken) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new RequestError({ message: "The server cannot be reached." });
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => undefined);
  throw new RequestError({
    message: body?.errors?.[0]?.message ?? `The server responded with HTTP ${response.status}.`,
  });
}

/** Uploads the file of an operator's reply, and returns its id. */
export async function uploadFile(file: File): Promise<string> {
  const response = await fetchFile(`/files?${new URLSearchParams({ name: file.name })}`, {
    method: "POST",
    body: file,
  });
  return (await response.json()).id;
}

/** Saves `content` as a download. The opaque media type keeps the browser from rendering it in this origin. */
export function saveFile(name: string, content: BlobPart) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export async function downloadFile(name: string, path: string) {
  saveFile(name, await (await fetchFile(path)).blob());
}
