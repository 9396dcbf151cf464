import { ArrowDown, ArrowUp, ChevronsUpDown, SearchX } from "lucide-react";
import type { MouseEvent, ReactNode } from "react";
import type { AnyVariables, TypedDocumentNode } from "urql";
import { useData } from "../api/hooks";
import { GuardedRow } from "./GuardedRow";
import { setParams, useDebounced, useParam } from "./hooks";
import { Pager, usePaging, type Connection } from "./paging";
import { Await, Empty } from "./states";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** `fluid` holds users' text; `detail` is left out on a phone; `actions` has no visible title. */
  kind?: "fluid" | "detail" | "fluid detail" | "actions";
  /** The `field` of the query's `$orderBy` that sorts by this column. */
  sortField?: string;
}

/** Returns the order that the URL names, as `sort=NAME` or `sort=-NAME`, if one of `columns` has it. */
function useOrder(columns: (Pick<Column<never>, "sortField"> | false)[]) {
  const [sort] = useParam("sort");
  const field = sort.replace(/^-/, "");
  if (!columns.some((column) => column && column.sortField === field)) return undefined;
  return { field, direction: sort === field ? "ASC" : "DESC" } as const;
}

function Header<Row>({ column }: { column: Column<Row> }) {
  const { title, kind, sortField } = column;
  const direction = useOrder([column])?.direction;
  const Icon = direction ? (direction === "ASC" ? ArrowUp : ArrowDown) : ChevronsUpDown;
  const toggle = () => setParams({ sort: direction === "DESC" ? null : `${direction ? "-" : ""}${sortField}` });
  return (
    <th className={getClassName(column)} aria-sort={direction && (direction === "ASC" ? "ascending" : "descending")}>
      {sortField ? (
        <button type="button" className="row" data-repeatable onClick={toggle}>
          {title}
          <Icon />
        </button>
      ) : (
        <span className={kind === "actions" ? "visually-hidden" : undefined}>{title}</span>
      )}
    </th>
  );
}

export interface TableProps<Row> {
  columns: (Column<Row> | false)[];
  /** A click anywhere on a row. The row also needs a link or a button that does the same, for the keyboard. */
  onOpen?: (row: Row) => void;
}

const getClassName = ({ kind }: Pick<Column<never>, "kind">) => kind?.replace("detail", "wide-only");
const onControl = ({ target }: MouseEvent) => target instanceof Element && target.closest("a, button, input, label");

export function Table<Row extends { id: string | number }>({
  rows,
  onOpen,
  ...table
}: TableProps<Row> & { rows: Row[] }) {
  const columns = table.columns.filter((column) => column !== false);
  return (
    <div className="table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <Header key={column.title} column={column} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <GuardedRow
              as="tr"
              key={row.id}
              className={onOpen && "opens"}
              onClick={(event) => onControl(event) || onOpen?.(row)}
            >
              {columns.map((column) => (
                <td key={column.title} className={getClassName(column)}>
                  {column.kind === "actions" ? <div className="row end">{column.cell(row)}</div> : column.cell(row)}
                </td>
              ))}
            </GuardedRow>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export interface PagedProps<Row, Variables> {
  /** Takes `$after`, and `$orderBy` if a column has a `sortField`. It selects its connection under the alias `page`. */
  query: TypedDocumentNode<{ page: Connection<Row> }, Variables>;
  variables: NoInfer<Variables>;
  empty: ReactNode;
}

export function PagedTable<Row extends { id: string | number }, Variables extends AnyVariables>({
  query,
  variables,
  empty,
  ...table
}: PagedProps<Row, Variables> & TableProps<NoInfer<Row>>) {
  const parameters = { ...useDebounced(variables), orderBy: useOrder(table.columns) };
  const paging = usePaging("table", parameters);
  const loaded = useData(query, { ...parameters, after: paging.after });
  return (
    <Await loaded={loaded}>
      {({ page }) => (
        <>
          {page.nodes.length > 0 ? (
            <Table rows={page.nodes} {...table} />
          ) : page.pageInfo.hasNextPage ? (
            <Empty icon={SearchX} title="No match so far">
              The next page searches older rows.
            </Empty>
          ) : (
            empty
          )}
          <Pager paging={paging} page={page} />
        </>
      )}
    </Await>
  );
}
