// Starts a real server on a temporary data directory.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const authorization = "Bearer audit";
const binary = process.env.PATCHBAY_BIN ?? "../../target/debug/patchbay";

export function createDataDirectory() {
  return mkdtempDisposableSync(join(tmpdir(), "patchbay-audit-"));
}

/** Returns the server's URL. Disposing of the result kills the server. */
export async function startServer(dataDirectory) {
  const options = ["--listen", "127.0.0.1:0", "--data-dir", dataDirectory.path, "--log-format", "json"];
  const child = spawn(binary, ["serve", ...options], { env: { PATCHBAY_ADMIN_TOKEN: "audit" } });
  const exited = once(child, "exit");
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  for await (const line of createInterface(child.stderr)) {
    const { url } = JSON.parse(line);
    if (url) return { url, kill, [Symbol.asyncDispose]: kill };
  }
  throw new Error(`${binary} exited before it logged its URL`);
}
