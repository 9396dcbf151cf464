//! Typed operations. `cynic` checks their fields, arguments and types against `schema.graphql` at
//! compile time.

use clap::ValueEnum;
use serde_json::Value;

use crate::api::{OrderDirection, Timestamp};

/// A query or mutation. The implementing struct holds its variables.
pub trait Operation {
    type Output;
    const IS_MUTATION: bool;

    /// Returns the GraphQL document and its variables.
    fn into_request(self) -> serde_json::Result<(String, Value)>;

    fn parse_data(data: Value) -> serde_json::Result<Self::Output>;
}

/// A query for one page of a top-level connection.
pub trait ListOperation: Operation<Output = Page<Self::Node>> {
    type Filter: Clone + Default + PartialEq;
    type Node;
    type SortField: ValueEnum;

    fn new(filter: Self::Filter, first: i32, after: Option<String>) -> Self;

    fn order_by(self, order: Option<(Self::SortField, OrderDirection)>) -> Self;

    /// Sets the filter's `since` and `until`.
    fn restrict_to(self, since: Option<Timestamp>, until: Option<Timestamp>) -> Self;
}

pub struct Page<T> {
    pub nodes: Vec<T>,
    /// The `after` of the next page, if there is one.
    pub next_cursor: Option<String>,
}

/// Implements [`Operation`] for the variables struct `$name`, given its root fragment.
macro_rules! impl_operation {
    ($kind:ident $name:ident, $root:ty => $output:ty, $extract:expr) => {
        impl $crate::Operation for $name {
            type Output = $output;
            const IS_MUTATION: bool = matches!(stringify!($kind).as_bytes(), b"mutation");

            fn into_request(self) -> serde_json::Result<(String, serde_json::Value)> {
                let operation = cynic::Operation::<$root, Self>::$kind(self);
                Ok((operation.query, serde_json::to_value(operation.variables)?))
            }

            fn parse_data(data: serde_json::Value) -> serde_json::Result<$output> {
                serde_json::from_value::<$root>(data).map($extract)
            }
        }
    };
}

/// Declares an operation with one top-level field: its variables struct, the field with its
/// arguments, and the type of the field's value.
macro_rules! operation {
    (query $($rest:tt)+) => { operation!(@root "Query" query $($rest)+); };
    (mutation $($rest:tt)+) => { operation!(@root "Mutation" mutation $($rest)+); };
    (
        @root $root_type:tt $kind:ident $name:ident { $($variables:tt)* }
        $field:ident $(($($arguments:tt)+))? -> $($output:tt)+
    ) => {
        #[derive(cynic::QueryVariables)]
        pub struct $name { $($variables)* }

        const _: () = {
            // cynic's generated code takes its hygiene from the first token of the field's type, so
            // that token (`self`) must come from this macro.
            #[derive(cynic::QueryFragment)]
            #[cynic(graphql_type = $root_type, variables = $name)]
            struct Root {
                $(#[arguments($($arguments)+)])?
                $field: self::$($output)+,
            }

            impl_operation!($kind $name, Root => $($output)+, |root| root.$field);
        };
    };
}

/// Implements `order_by` and `restrict_to`, for variables with the fields `order_by` and `filter`.
macro_rules! impl_list_setters {
    ($order:ident) => {
        fn order_by(self, order: Option<(Self::SortField, OrderDirection)>) -> Self {
            Self { order_by: order.map(|(field, direction)| $order { field, direction }), ..self }
        }

        fn restrict_to(mut self, since: Option<Timestamp>, until: Option<Timestamp>) -> Self {
            (self.filter.since, self.filter.until) = (since, until);
            self
        }
    };
}

/// Declares a [`ListOperation`]: its name, the connection field with its filter, and the
/// connection's GraphQL type with the fragment for its nodes, and the input type of its order.
macro_rules! list_operation {
    ($name:ident: $field:ident($filter_type:ident) -> $connection_type:tt of $node:ident
        ordered by $order:ident) => {
        #[derive(cynic::QueryVariables)]
        pub struct $name {
            filter: $filter_type,
            first: i32,
            after: Option<String>,
            order_by: Option<$order>,
        }

        const _: () = {
            #[derive(cynic::QueryFragment)]
            #[cynic(graphql_type = "Query", variables = $name)]
            struct Root {
                #[arguments(filter: $filter, first: $first, after: $after, orderBy: $order_by)]
                $field: Connection,
            }

            #[derive(cynic::QueryFragment)]
            #[cynic(graphql_type = $connection_type)]
            struct Connection {
                nodes: Vec<$node>,
                page_info: PageInfo,
            }

            impl_operation!(query $name, Root => $crate::Page<$node>, |root| {
                root.$field.page_info.into_page(root.$field.nodes)
            });

            impl $crate::ListOperation for $name {
                type Filter = $filter_type;
                type Node = $node;
                type SortField = <$order as OrderInput>::Field;

                fn new(filter: $filter_type, first: i32, after: Option<String>) -> Self {
                    Self { filter, first, after, order_by: None }
                }

                impl_list_setters!($order);
            }
        };
    };
}
