import { ChevronLeft, ChevronRight } from "lucide-react";
import { useEffect, useEffectEvent } from "react";
import { useHistoryState } from "wouter/use-browser-location";
import { IconButton } from "./Button";
import { formatNumber } from "./format";

export interface Connection<Row> {
  nodes: Row[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
  totalCount?: number;
}

interface PagingState {
  filterKey: string;
  /** One entry for each page after the first. */
  pages: { cursor: string | null; offset: number }[];
}

/**
 * The current page of the list `name`, which returns to the first when `filter` changes. It is stored in the
 * history entry, so that Back restores it.
 */
export function usePaging(name: string, filter: unknown) {
  const filterKey = JSON.stringify(filter);
  const key = `paging ${name}`;
  const state = useHistoryState<Record<string, PagingState | undefined> | null>()?.[key];
  const pages = state?.filterKey === filterKey ? state.pages : [];
  const setPages = (pages: PagingState["pages"]) =>
    history.replaceState({ ...history.state, [key]: { filterKey, pages } }, "");
  const { cursor = null, offset = 0 } = pages.at(-1) ?? {};
  return {
    after: cursor,
    offset,
    goBack: () => setPages(pages.slice(0, -1)),
    goForward({ nodes, pageInfo: { endCursor } }: Connection<unknown>) {
      // The previous page stays on screen while the next one loads.
      if (endCursor !== cursor) setPages([...pages, { cursor: endCursor, offset: offset + nodes.length }]);
    },
  };
}

interface Props {
  paging: ReturnType<typeof usePaging>;
  page: Connection<unknown>;
  what?: string;
}

export function Pager({ paging, page, what = "" }: Props) {
  const { nodes, pageInfo, totalCount } = page;
  const leaveEmptyPage = useEffectEvent(() => {
    if (paging.after && nodes.length === 0 && !pageInfo.hasNextPage) paging.goBack();
  });
  useEffect(() => leaveEmptyPage(), [page]);

  if (!paging.after && !pageInfo.hasNextPage) return null;
  // Rows of earlier pages may have been deleted since.
  const offset = Math.min(paging.offset, (totalCount ?? Infinity) - nodes.length);
  return (
    <div className="pager row">
      <span className="grow">
        {nodes.length > 0 && `${what} ${formatNumber(offset + 1)}–${formatNumber(offset + nodes.length)}`}
        {nodes.length > 0 && totalCount !== undefined && ` of ${formatNumber(totalCount)}`}
      </span>
      <IconButton
        data-repeatable
        icon={ChevronLeft}
        label="Previous page"
        disabled={!paging.after}
        onClick={paging.goBack}
      />
      <IconButton
        data-repeatable
        icon={ChevronRight}
        label="Next page"
        disabled={!pageInfo.hasNextPage}
        onClick={() => paging.goForward(page)}
      />
    </div>
  );
}
