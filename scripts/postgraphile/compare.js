// Runs `patchbay bench` with PostGraphile beside it, on a scratch database of the same PostgreSQL.
//
//   node compare.js POSTGRES_URL patchbay bench --size large [--postgres POSTGRES_URL]

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

const [server, command, ...options] = process.argv.slice(2);
if (!command) {
  console.error("usage: node compare.js POSTGRES_URL patchbay bench [OPTIONS]");
  process.exit(2);
}

// The libraries read this as they load, and leave out their development checks.
process.env.NODE_ENV = "production";
const { default: pg } = await import("pg");
const { postgraphile } = await import("postgraphile");

const name = `postgraphile_bench_${process.pid}`;
const admin = new pg.Client(server);
await admin.connect();
await admin.query(`CREATE DATABASE ${name}`);
const pool = new pg.Pool({ connectionString: Object.assign(new URL(server), { pathname: name }).href, max: 20 });
// Ctrl-C stops the benchmark, and this script then cleans up.
process.on("SIGINT", () => {});
try {
  await pool.query(readFileSync(new URL("schema.sql", import.meta.url), "utf8"));
  const handler = postgraphile(pool, "public", { disableQueryLog: true });
  await handler.getGraphQLSchema();
  const http = createServer(handler).listen(0, "127.0.0.1");
  await once(http, "listening");
  const peer = ["--postgraphile", `127.0.0.1:${http.address().port}`];
  const [status] = await once(spawn(command, [...options, ...peer], { stdio: "inherit" }), "exit");
  process.exitCode = status ?? 1;
  http.close();
} finally {
  await pool.end();
  await admin.query(`DROP DATABASE ${name}`);
  await admin.end();
}
