//! Keyset connections, over the topology in memory and over the traffic tables.

use std::sync::Arc;

use async_graphql::SimpleObject;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use serde_json::json;

use crate::ordering::Sortable;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::topology::{Key, Selection};
use patchbay_service::{AuthorizedListing, Redacted, Service};
use patchbay_store::repositories::lists::{Cursor, Order, Page, PageRequest};

/// Where a page ends.
#[derive(Clone, SimpleObject)]
pub struct PageInfo {
    /// Whether more may follow. A search through a large table can give a short page that has a next one.
    pub has_next_page: bool,
    /// Pass it as `after` to get the next page.
    pub end_cursor: Option<String>,
}

type Count = Box<dyn Fn() -> BoxFuture<'static, Result<i64>> + Send + Sync>;

pub struct Connection<T> {
    pub nodes: Vec<T>,
    pub page_info: PageInfo,
    /// Counting can cost more than the page, so it waits until it is asked for.
    pub count: Count,
}

/// Defines the GraphQL type of a [`Connection`].
macro_rules! connection {
    ($(#[$doc:meta])* $name:ident($node:ty)) => {
        pub struct $name(pub $crate::connection::Connection<$node>);

        $(#[$doc])*
        #[async_graphql::Object]
        impl $name {
            /// This page: 50 by default, and at most 100.
            async fn nodes(&self) -> &[$node] {
                &self.0.nodes
            }

            /// Where this page ends.
            async fn page_info(&self) -> &$crate::connection::PageInfo {
                &self.0.page_info
            }

            /// How many there are on all pages.
            async fn total_count(&self) -> patchbay_core::error::Result<i64> {
                (self.0.count)().await
            }
        }
    };
}
pub(super) use connection;

/// Reads `first` and `after`; `parse` gets the cursor as [`Connection::new`] was given it.
pub fn page_request<C>(
    first: Option<i32>,
    after: Option<String>,
    parse: impl Fn(&str) -> Option<C>,
) -> Result<PageRequest<C>> {
    let size = limits::resolve_page_size("first", first)?;
    let after = after.map(|cursor| {
        decode_cursor(&cursor)
            .and_then(|text| parse(&text))
            .ok_or_else(|| Error::bad_input("after", "is not an `endCursor` of this list"))
    });
    Ok(PageRequest { size, after: after.transpose()? })
}

pub fn decode_cursor(cursor: &str) -> Option<String> {
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()
}

/// Returns the first `size` of `items` that follow the key `after`. Only those are sorted.
pub fn select_page<K: Ord, T>(
    items: impl Iterator<Item = (K, T)>,
    size: usize,
    after: Option<K>,
    is_ascending: bool,
) -> Page<T, K> {
    let compare =
        |left: &K, right: &K| if is_ascending { left.cmp(right) } else { right.cmp(left) };
    let is_after = |key: &K| after.as_ref().is_none_or(|after| compare(key, after).is_gt());
    let mut items = Vec::from_iter(items.filter(|(key, _)| is_after(key)));
    if items.len() > size + 1 {
        items.select_nth_unstable_by(size, |left, right| compare(&left.0, &right.0));
        items.truncate(size + 1);
    }
    items.sort_unstable_by(|left, right| compare(&left.0, &right.0));
    Page::of(items, size)
}

impl PageInfo {
    pub fn of<T>(page: &Page<T, impl ToString>) -> Self {
        let end_cursor = page
            .end_cursor
            .as_ref()
            .map(|cursor| BASE64_URL_SAFE_NO_PAD.encode(cursor.to_string()));
        Self { has_next_page: page.has_next, end_cursor }
    }
}

impl<T> Connection<T> {
    pub fn new(page: Page<T, impl ToString>, count: Count) -> Self {
        Self { page_info: PageInfo::of(&page), nodes: page.items, count }
    }

    pub fn in_memory<R: Send + Sync + 'static>(
        selection: Selection<R>,
        first: Option<i32>,
        after: Option<String>,
        node: impl Fn(Arc<R>) -> T,
    ) -> Result<Self> {
        let request = page_request(first, after, Key::parse)?;
        let page = Page::of(selection.after(request.after.as_ref()), request.size)
            .map(|row| node(row.clone()));
        let (page_info, nodes) = (PageInfo::of(&page), page.items);
        Ok(Self {
            nodes,
            page_info,
            count: Box::new(move || Box::pin(std::future::ready(Ok(selection.count() as i64)))),
        })
    }

    /// As [`Self::in_memory`], in `order` if that is set.
    pub fn in_order<R: Sortable + Send + Sync + 'static>(
        selection: Selection<R>,
        first: Option<i32>,
        after: Option<String>,
        order: Option<impl Into<Order>>,
        node: impl Fn(Arc<R>) -> T,
    ) -> Result<Self> {
        let Some(Order { field, is_ascending }) = order.map(Into::into) else {
            return Self::in_memory(selection, first, after, node);
        };
        let order_name = format!("{field:?} {is_ascending}");
        let PageRequest { size, after } = page_request(first, after, |cursor| {
            let (name, value, key): (String, _, String) = serde_json::from_str(cursor).ok()?;
            (name == order_name).then_some((value, Key::parse(&key)?))
        })?;
        let rows = selection.after(None).map(|(key, row)| ((row.get_sort_value(field), key), row));
        let after = after.as_ref().map(|(value, key)| (<(i64, String)>::clone(value), key));
        let page = select_page(rows, size, after, is_ascending).map(|row| node(row.clone()));
        let page = page.map_cursor(|(value, key)| json!([order_name, value, key.to_string()]));
        let count = move || -> BoxFuture<'static, _> {
            Box::pin(std::future::ready(Ok(selection.count() as i64)))
        };
        Ok(Self::new(page, Box::new(count)))
    }

    pub async fn stored<M: Redacted>(
        service: &Service,
        list: AuthorizedListing<M>,
        first: Option<i32>,
        after: Option<String>,
        node: impl FnMut(M) -> T,
    ) -> Result<Self> {
        let page =
            service.load_page(&list, &page_request(first, after, Cursor::parse)?).await?.map(node);
        let source = Arc::new((service.clone(), list));
        let count = move || -> BoxFuture<'static, _> {
            let source = source.clone();
            Box::pin(async move { source.0.count_rows(&source.1).await })
        };
        Ok(Self::new(page, Box::new(count)))
    }
}
