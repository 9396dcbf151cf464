//! DataLoaders that join concurrent reads, so that a field of a hundred rows costs one statement.
//! Each request has its own, so that it never waits for a statement of another.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use async_graphql::dataloader::{DataLoader, Loader};
use patchbay_core::error::{Error, Result};
use patchbay_core::unit_of_work::HasIntegerId;
use sea_orm::sea_query::{Asterisk, Query, SelectStatement, UnionType};
use sea_orm::{ConnectionTrait, EntityTrait, QueryFilter, QueryResult, QueryTrait, Select};

use crate::Node;
use crate::database::readers::Readers;
use crate::database::{STATEMENT_TIMEOUT, run_with_timeout};
use crate::query::{ReadableModel, decode_row, get_id_column, has_any, inline};
use crate::request::RequestScope;

/// SQLite allows at most 500 parts in a compound SELECT.
const MAX_PARTS_PER_STATEMENT: usize = 200;

pub struct Reads {
    node: Arc<Node>,
    /// For reads outside a [`RequestScope`].
    shared_loader: RowDataLoader,
}

pub(crate) struct RowDataLoader(DataLoader<RowLoader>);

struct RowLoader(Arc<Node>);

/// The key of one row of `M`.
struct ById<M: HasIntegerId>(M::Id);

/// The key of one parent's page or count. Each has its own filter, cursor and limit, so no single
/// `WHERE` could serve them all. Two keys are equal only if they are the same request.
struct Subquery<T>(Arc<SelectStatement>, PhantomData<fn() -> T>);

/// What a [`Subquery`] returns for each row.
trait Decode: Clone + Send + Sync + 'static {
    fn decode(row: &QueryResult) -> Result<Self>;
}

#[derive(Clone)]
struct Model<M>(M);

impl<M: ReadableModel> Decode for Model<M> {
    fn decode(row: &QueryResult) -> Result<Self> {
        decode_row(row).map(Self)
    }
}

impl Decode for i64 {
    fn decode(row: &QueryResult) -> Result<Self> {
        Ok(row.try_get_by_index(1)?)
    }
}

impl Reads {
    pub(crate) fn new(node: &Arc<Node>) -> Self {
        Self { node: node.clone(), shared_loader: RowDataLoader::new(node) }
    }

    /// For a statement that is too large or too slow to share a batch.
    pub(crate) fn get_connection(&self) -> &Readers {
        &self.node.readers
    }

    pub async fn load_by_id<M: ReadableModel + HasIntegerId>(
        &self,
        id: M::Id,
    ) -> Result<Option<M>> {
        let Some((row, bytes)) = self.load(ById::<M>(id)).await? else { return Ok(None) };
        match Arc::try_unwrap(row) {
            Ok(row) => Ok(Some(row)),
            // Several fields asked for this row, and each gets a copy.
            Err(shared_row) => count_row_bytes(bytes).map(|()| Some((*shared_row).clone())),
        }
    }

    /// The rows may come in any order.
    pub(crate) async fn load_rows<M: ReadableModel>(
        &self,
        select: Select<M::Entity>,
    ) -> Result<Vec<M>> {
        let rows =
            self.load_subquery::<Model<M>>(self.hide_deleted_rows(select).into_query()).await?;
        Ok(rows.into_iter().map(|row| row.0).collect())
    }

    pub(crate) fn hide_deleted_rows<E: EntityTrait>(&self, select: Select<E>) -> Select<E> {
        self.node.deletion_flag.hide_deleted_rows(select)
    }

    /// Returns the only column of the only row, if there is one.
    pub(crate) async fn load_number(&self, select: SelectStatement) -> Result<Option<i64>> {
        Ok(self.load_subquery(select).await?.pop())
    }

    async fn load_subquery<T: Decode>(&self, select: SelectStatement) -> Result<Vec<T>> {
        Ok(self.load(Subquery::<T>(Arc::new(select), PhantomData)).await?.unwrap_or_default())
    }

    async fn load<K>(&self, key: K) -> Result<Option<<RowLoader as Loader<K>>::Value>>
    where
        K: Clone + Eq + Hash + Send + Sync + 'static,
        RowLoader: Loader<K, Error = Error>,
    {
        let scope = RequestScope::current();
        let loader = match &scope {
            Some(scope) => scope.row_loader.get_or_init(|| RowDataLoader::new(&self.node)),
            None => &self.shared_loader,
        };
        loader.0.load_one(key).await
    }
}

impl RowDataLoader {
    fn new(node: &Arc<Node>) -> Self {
        let spawn = |task| match RequestScope::current() {
            Some(scope) => scope.spawn(task),
            None => drop(tokio::spawn(task)),
        };
        Self(DataLoader::new(RowLoader(node.clone()), spawn).delay(Duration::from_micros(200)))
    }
}

impl RowLoader {
    /// Counts each row against the request's memory before the next one is read.
    async fn visit_rows(
        &self,
        select: &SelectStatement,
        mut visit: impl FnMut(&QueryResult, usize) -> Result<()>,
    ) -> Result<()> {
        let db = &self.0.readers;
        let visit = |row, bytes| count_row_bytes(bytes).and_then(|()| visit(&row, bytes));
        let statement = db.get_database_backend().build(select);
        run_with_timeout(STATEMENT_TIMEOUT, db.visit_rows(statement, visit)).await
    }
}

fn count_row_bytes(bytes: usize) -> Result<()> {
    let Some(scope) = RequestScope::current() else { return Ok(()) };
    scope.memory.add_row_bytes(bytes).inspect_err(|error| scope.abort(error.clone()))
}

impl<M: ReadableModel + HasIntegerId> Loader<ById<M>> for RowLoader {
    /// With the row's size in bytes.
    type Value = (Arc<M>, usize);
    type Error = Error;

    async fn load(&self, keys: &[ById<M>]) -> Result<HashMap<ById<M>, Self::Value>> {
        let ids = keys.iter().map(|key| Into::<i64>::into(key.0));
        let select = M::Entity::find().filter(has_any(&self.0.readers, get_id_column::<M>(), ids));
        let mut rows = HashMap::new();
        let collect = |row: &QueryResult, bytes| {
            // A row that cannot be decoded is logged and left out, so that it fails no other row.
            rows.extend(decode_row::<M>(row).map(|row| (ById(row.id()), (Arc::new(row), bytes))));
            Ok(())
        };
        self.visit_rows(&self.0.deletion_flag.hide_deleted_rows(select).into_query(), collect)
            .await?;
        Ok(rows)
    }
}

impl<T: Decode> Loader<Subquery<T>> for RowLoader {
    type Value = Vec<T>;
    type Error = Error;

    async fn load(&self, keys: &[Subquery<T>]) -> Result<HashMap<Subquery<T>, Vec<T>>> {
        let mut rows_by_key: HashMap<_, Vec<_>> = HashMap::new();
        for keys in keys.chunks(MAX_PARTS_PER_STATEMENT) {
            let mut parts = (0..).zip(keys).map(|(index, key): (i32, _)| {
                let mut part = Query::select();
                part.expr_as(inline(index), "key_index").column(Asterisk);
                part.from_subquery((*key.0).clone(), "part").take()
            });
            let mut union = parts.next().unwrap_or_default();
            union.unions(parts.map(|part| (UnionType::All, part)));
            let collect = |row: &QueryResult, _| {
                let key = &keys[row.try_get_by_index::<i32>(0)? as usize];
                rows_by_key.entry(key.clone()).or_default().push(T::decode(row)?);
                Ok(())
            };
            self.visit_rows(&union, collect).await?;
        }
        Ok(rows_by_key)
    }
}

/// Derives would put their bounds on the type parameter.
macro_rules! impl_key {
    ($key:ident<$type:ident $(: $bound:path)?>, |$this:ident| $identity:expr, $copy:expr) => {
        impl<$type $(: $bound)?> Clone for $key<$type> {
            fn clone(&self) -> Self {
                let $this = self;
                $copy
            }
        }

        impl<$type $(: $bound)?> PartialEq for $key<$type> {
            fn eq(&self, other: &Self) -> bool {
                let [left, right] = [self, other].map(|$this| $identity);
                left == right
            }
        }

        impl<$type $(: $bound)?> Eq for $key<$type> {}

        impl<$type $(: $bound)?> Hash for $key<$type> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                let $this = self;
                $identity.hash(state);
            }
        }
    };
}

impl_key!(ById<M: HasIntegerId>, |key| key.0, Self(key.0));
impl_key!(Subquery<T>, |key| Arc::as_ptr(&key.0), Self(key.0.clone(), PhantomData));
