//! The orders of lists.

use clap::ValueEnum;

use super::schema;

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum OrderDirection {
    Asc,
    Desc,
}

/// An `orderBy` input.
pub trait OrderInput {
    type Field;
}

macro_rules! orders {
    ($($name:ident($fields:ident): $($field:ident),+;)+) => {$(
        #[derive(cynic::Enum, Clone, Copy, ValueEnum)]
        pub enum $fields {
            $($field),+
        }

        #[derive(cynic::InputObject)]
        pub struct $name {
            pub field: self::$fields,
            pub direction: OrderDirection,
        }

        impl OrderInput for $name {
            type Field = $fields;
        }
    )+};
}

orders! {
    ConfigurationOrder(ConfigurationOrderField): Name, CreatedAt, UpdatedAt;
    RouteOrder(RouteOrderField): Priority, CreatedAt, UpdatedAt;
    EventOrder(EventOrderField): CreatedAt;
    SessionOrder(SessionOrderField): CreatedAt, LastMessageAt;
    ScheduleOrder(ScheduleOrderField): CreatedAt, NextRunAt;
    StatsOrder(StatsOrderField): Count, Time;
}
