import type { ReactNode } from "react";
import { normalizeSearch } from "../domain/addresses";
import { SearchBox } from "./filters";
import { useParam } from "./hooks";
import { Page } from "./Page";
import { NoMatch } from "./states";
import { PagedTable, type PagedProps, type TableProps } from "./Table";

interface Props {
  title: string;
  summary: string;
  actions: ReactNode;
}

/** A page that is one searchable table. Its query takes `$search`. */
export function ListPage<Row extends { id: string }>({
  title,
  summary,
  actions,
  empty,
  ...table
}: Props & Omit<PagedProps<Row, { search?: string | null }>, "variables"> & TableProps<NoInfer<Row>>) {
  const [search, setSearch] = useParam("q");
  const toolbar = <SearchBox label={`Search ${title.toLowerCase()}`} value={search} onChange={setSearch} />;
  return (
    <Page {...{ title, summary, actions, toolbar }}>
      <PagedTable {...table} variables={{ search: normalizeSearch(search) }} empty={search ? <NoMatch /> : empty} />
    </Page>
  );
}
