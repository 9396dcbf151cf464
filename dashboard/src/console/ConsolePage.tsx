import {
  buildClientSchema,
  getIntrospectionQuery,
  getOperationAST,
  parse,
  type GraphQLSchema,
  type IntrospectionQuery,
} from "graphql";
import { Play, Square } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { createRequest, useClient, useQuery, type OperationResult } from "urql";
import { toApiError } from "../api/client";
import { useIsAdmin } from "../api/viewer";
import { useStoredText } from "../forms/storage";
import { Button } from "../ui/Button";
import { Select } from "../ui/filters";
import { Page } from "../ui/Page";
import { Failed, Loading } from "../ui/states";
import { Docs } from "./Docs";
import { Editor } from "./Editor";
import { EXAMPLES } from "./examples";
import "./console.css";

const EVENTS_KEPT = 50;

function print({ data, error }: Pick<OperationResult, "data" | "error">) {
  const errors = error && (error.graphQLErrors.length > 0 ? error.graphQLErrors : [toApiError(error)]);
  return JSON.stringify({ data, errors }, null, 2);
}

/** Runs one operation at a time. A subscription's events pile up, newest first, until it is stopped. */
function useRun() {
  const client = useClient();
  const [results, setResults] = useState<string[]>([]);
  const [running, setRunning] = useState<{ unsubscribe: () => void }>();
  useEffect(() => running?.unsubscribe, [running]);

  function run(query: string, variables: string) {
    try {
      const document = parse(query);
      const kind = getOperationAST(document)?.operation;
      if (!kind) throw new Error("Write exactly one operation.");
      if (running && kind === "mutation") return;
      const operation = client.createRequestOperation(
        kind,
        createRequest(document, JSON.parse(variables.trim() || "{}")),
      );
      setResults([]);
      setRunning(
        client.executeRequestOperation(operation).subscribe((result) => {
          setResults((earlier) => [print(result), ...earlier].slice(0, EVENTS_KEPT));
          if (!result.hasNext) setRunning(undefined);
        }),
      );
    } catch (error) {
      setResults([error instanceof SyntaxError ? `The variables are not JSON: ${error.message}` : String(error)]);
    }
  }
  return { results, running: !!running, run, stop: () => setRunning(undefined) };
}

function Console({ schema }: { schema: GraphQLSchema }) {
  const isAdmin = useIsAdmin();
  const [query, setQuery] = useStoredText("console query", EXAMPLES[0].query);
  const [variables, setVariables] = useStoredText("console variables");
  const [start, setStart] = useState({ query });
  const { results, running, run, stop } = useRun();
  const examples = EXAMPLES.filter((example) => isAdmin || !example.query.includes("mutation"));

  function load(label: string) {
    const example = examples.find((example) => example.label === label);
    if (!example) return;
    setStart({ query: example.query });
    setQuery(example.query);
    setVariables(example.variables ? JSON.stringify(example.variables, null, 2) : "");
  }

  const actions = (
    <>
      <Select<string>
        aria-label="Examples"
        value={examples.find((example) => example.query === query)?.label ?? ""}
        onChange={load}
        options={{
          "": { label: "Examples" },
          ...Object.fromEntries(examples.map((example) => [example.label, example])),
        }}
      />
      <Button
        kind="primary"
        icon={running ? Square : Play}
        title="Ctrl or ⌘ + Enter"
        onClick={running ? stop : () => run(query, variables)}
      >
        {running ? "Stop" : "Run"}
      </Button>
    </>
  );
  return (
    <Page title="Console" summary="The API that this dashboard uses, with your role" actions={actions}>
      <div className="console">
        <div className="request">
          <Editor schema={schema} start={start} onChange={setQuery} onRun={(query) => run(query, variables)} />
          <label className="variables field">
            <span className="hint">Variables</span>
            <textarea
              className="input mono"
              placeholder="{}"
              spellCheck={false}
              value={variables}
              onChange={(event) => setVariables(event.target.value)}
            />
          </label>
        </div>
        <pre className="result" role="region" aria-label="Result" tabIndex={0}>
          {results.join("\n\n") || (
            <span className="muted">{running ? "Waiting…" : "Run the query to see its result here."}</span>
          )}
        </pre>
        <Docs schema={schema} />
      </div>
    </Page>
  );
}

const INTROSPECTION = getIntrospectionQuery();

export default function ConsolePage() {
  const [{ data, error }, retry] = useQuery<IntrospectionQuery>({ query: INTROSPECTION });
  const schema = useMemo(() => data && buildClientSchema(data), [data]);
  if (schema) return <Console schema={schema} />;
  return (
    <Page title="Console">
      {error ? <Failed message={toApiError(error).message} retry={() => retry()} /> : <Loading />}
    </Page>
  );
}
