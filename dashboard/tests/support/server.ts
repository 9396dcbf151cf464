import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const BINARY = resolve(process.env.PATCHBAY_BIN ?? join(import.meta.dirname, "../../../target/debug/patchbay"));
export const ADMIN_TOKEN = "dashboard-tests-admin-token-0123456789";

async function findFreePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** Runs a statement on the PostgreSQL server at `url`. */
const runSql = (url: string, statement: string) => execFileSync("psql", ["--no-psqlrc", "--command", statement, url]);

/** The real binary, on a database of its own. */
export class Server {
  private readonly databaseName = `dashboard_${randomUUID().replaceAll("-", "")}`;
  url = "";
  private readonly directory = mkdtempSync(join(tmpdir(), "patchbay-dashboard-"));
  private process?: ChildProcess;

  private databaseUrl?: string;

  /** With `postgresUrl`, the database is created on that server. Otherwise it is SQLite. */
  constructor(
    private readonly postgresUrl?: string,
    private readonly environment: Record<string, string> = {},
  ) {
    if (!postgresUrl) return;
    runSql(postgresUrl, `CREATE DATABASE ${this.databaseName}`);
    this.databaseUrl = Object.assign(new URL(postgresUrl), { pathname: this.databaseName }).href;
  }

  async start() {
    this.url ||= `http://127.0.0.1:${await findFreePort()}`;
    const child = spawn(BINARY, ["serve", "--listen", new URL(this.url).host, "--data-dir", this.directory], {
      env: { ...this.environment, PATCHBAY_ADMIN_TOKEN: ADMIN_TOKEN, PATCHBAY_DATABASE_URL: this.databaseUrl },
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.process = child;
    let log = "";
    child.stderr.on("data", (chunk) => (log += chunk));
    await once(child, "spawn");
    while (!(await fetch(`${this.url}/readyz`).catch(() => undefined))?.ok) {
      if (child.exitCode !== null) throw new Error(`The server did not start:\n${log}`);
      await sleep(25);
    }
  }

  async stop() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
    this.process = undefined;
  }

  /** Suspends or resumes the process, whose connections stay open. */
  setSuspended(isSuspended: boolean) {
    this.process?.kill(isSuspended ? "SIGSTOP" : "SIGCONT");
  }

  async remove() {
    await this.stop();
    rmSync(this.directory, { recursive: true });
    if (this.postgresUrl) runSql(this.postgresUrl, `DROP DATABASE ${this.databaseName} WITH (FORCE)`);
  }

  /** Puts a private file in the data directory. */
  write(name: string, content: string) {
    writeFileSync(join(this.directory, name), content, { mode: 0o600 });
  }

  async api(query: string, variables: object = {}) {
    const response = await fetch(`${this.url}/graphql`, {
      method: "POST",
      headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" },
      body: JSON.stringify({ query, variables }),
    });
    const { data, errors } = await response.json();
    if (errors) throw new Error(JSON.stringify(errors));
    return data;
  }

  /** Calls `createAgentGroup`, `createWiring` or the like, and returns the id. */
  async create(type: string, input: object): Promise<string> {
    const { made } = await this.api(
      `mutation ($input: Create${type}Input!) { made: create${type}(input: $input) { id } }`,
      { input },
    );
    return made.id;
  }

  async token(role: string): Promise<{ id: string; secret: string }> {
    return (await this.api(`mutation { createToken(input: {name: "${randomUUID()}", role: ${role}}) { id secret } }`))
      .createToken;
  }

  async route(input: object) {
    const query =
      "mutation ($input: MessageInput!) { routeMessage(input: $input) { outcome messageId decisions { verdict sessionId } } }";
    return (await this.api(query, { input })).routeMessage;
  }

  /** Plays an agent: claims its next turn and completes it with one reply. */
  async answer(agent: string, reply: object) {
    const { claimTurns } = await this.api("mutation ($agent: String) { claimTurns(agent: $agent, limit: 1) { id } }", {
      agent,
    });
    const query = "mutation ($id: ID!, $reply: ReplyInput!) { completeTurn(id: $id, replies: [$reply]) { id status } }";
    return (await this.api(query, { id: claimTurns[0].id, reply })).completeTurn[0];
  }
}
