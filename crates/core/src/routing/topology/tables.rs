//! The list of configuration tables, and what can be done with a row of any of them.

use std::borrow::Borrow;
use std::ops::Deref;

use entity::Timestamp;
use imbl::OrdSet;
use sea_orm::{EntityTrait, FromQueryResult, ModelTrait, PrimaryKeyTrait};
use serde::de::DeserializeOwned;

use super::entries::*;
use super::key::Id;
use super::policies::{Exposure, Policy, PolicyRow};
use super::table::{Indexed, Table};
use crate::isolation::policy::PolicyIndex;

/// A row of a configuration table.
pub trait Configuration:
    ModelTrait + FromQueryResult + Clone + PartialEq + DeserializeOwned + Into<Row> + Sync + 'static
{
    /// The row as the topology keeps it.
    type Entry: Indexed + From<Self> + Borrow<Self> + Send + Sync + 'static;
    type Id: Deref<Target = str> + From<String> + Into<String> + Clone + Send + 'static;
    /// What messages call it.
    const NOUN: &'static str;

    fn table(topology: &Topology) -> &Table<Self::Entry>;
    fn id(&self) -> &str;
    fn version(&self) -> i64;
    /// Makes it a new row.
    fn stamp(&mut self, id: String, now: Timestamp);
}

/// Something to do with the rows of a table, whichever it is.
pub trait Visitor {
    type Output;
    fn visit<M: Configuration>(self, rows: Vec<M>) -> Self::Output;
}

macro_rules! tables {
    ($($variant:ident($model:ty) as $entry:ty, $field:ident, $table:literal, $noun:literal;)+) => {
        /// The whole configuration at one revision.
        #[derive(Clone, Default)]
        pub struct Topology {
            pub revision: i64,
            /// The time of the newest audit entry, which distinguishes states with one `revision`.
            pub changed_at: Option<Timestamp>,
            /// Rows that are stored but cannot be decoded, and so are in no table here.
            invalid_rows: OrdSet<(TableName, String)>,
            pub(crate) policy_index: PolicyIndex,
            $(pub $field: Table<$entry>,)+
        }

        /// The configuration tables, parents before children.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum TableName {
            $($variant,)+
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Row {
            $($variant(Box<$model>),)+
        }

        impl TableName {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $table,)+
                }
            }

            /// Returns what messages call a row of this table.
            pub fn get_noun(self) -> &'static str {
                match self {
                    $(Self::$variant => $noun,)+
                }
            }

            /// Calls `visitor` with those of `rows` that belong to this table.
            pub fn visit<V: Visitor>(self, rows: Vec<Row>, visitor: V) -> V::Output {
                match self {
                    $(Self::$variant => visitor.visit::<$model>(rows.into_iter().filter_map(|row| match row {
                        Row::$variant(model) => Some(*model),
                        _ => None,
                    }).collect()),)+
                }
            }

            /// Reads a row as the audit log has it.
            pub fn parse(self, json: &str) -> serde_json::Result<Row> {
                match self {
                    $(Self::$variant => serde_json::from_str(json).map(Row::$variant),)+
                }
            }
        }

        impl Row {
            pub fn table(&self) -> TableName {
                match self {
                    $(Self::$variant(_) => TableName::$variant,)+
                }
            }

            pub fn id(&self) -> &str {
                match self {
                    $(Self::$variant(model) => &model.id,)+
                }
            }
        }

        impl Topology {
            fn put_row(&mut self, row: Row) {
                self.unmark_invalid(row.table(), row.id());
                match row {
                    $(Row::$variant(model) => self.$field.put(Id::of(&model.id), (*model).into()),)+
                }
            }

            /// Returns a copy of the row with this id.
            pub fn get_row(&self, table: TableName, id: &str) -> Option<Row> {
                match table {
                    $(TableName::$variant => self.$field.get(id)
                        .map(|entry| Borrow::<$model>::borrow(&**entry).clone().into()),)+
                }
            }

            /// Whether another row has the unique key of `row`.
            pub fn has_duplicate(&self, row: &Row) -> bool {
                match row {
                    $(Row::$variant(model) => self.$field
                        .rival(&model.id, &(**model).clone().into()).is_some(),)+
                }
            }

            fn remove_row(&mut self, table: TableName, id: &str) {
                self.unmark_invalid(table, id);
                match table {
                    $(TableName::$variant => self.$field.remove(Id::of(id)),)+
                }
            }

            pub fn contains(&self, row: &Row) -> bool {
                match row {
                    $(Row::$variant(model) => self.$field.get(&model.id)
                        .is_some_and(|entry| Borrow::<$model>::borrow(&**entry) == &**model),)+
                }
            }

            /// Returns the number of stored rows, including invalid ones.
            pub fn count_rows(&self, table: TableName) -> usize {
                let invalid_count = self.invalid_rows.iter().filter(|row| row.0 == table).count();
                invalid_count + match table {
                    $(TableName::$variant => self.$field.len(),)+
                }
            }
        }

        $(
            impl From<$model> for Row {
                fn from(model: $model) -> Self {
                    Self::$variant(Box::new(model))
                }
            }

            impl Configuration for $model {
                type Entry = $entry;
                type Id = <<<$model as ModelTrait>::Entity as EntityTrait>::PrimaryKey as PrimaryKeyTrait>::ValueType;
                const NOUN: &'static str = $noun;

                fn table(topology: &Topology) -> &Table<$entry> {
                    &topology.$field
                }

                fn id(&self) -> &str {
                    &self.id
                }

                fn version(&self) -> i64 {
                    self.version
                }

                fn stamp(&mut self, id: String, now: Timestamp) {
                    (self.id, self.version, self.created_at, self.updated_at) = (id.into(), 1, now, now);
                }
            }
        )+
    };
}

tables! {
    Settings(Settings) as Settings, settings_rows, "settings", "settings row";
    Agent(Agent) as Agent, agents, "agent_groups", "agent";
    Link(Link) as Link, links, "agent_links", "link";
    Account(Account) as Account, accounts, "channel_accounts", "channel account";
    Chat(Chat) as Chat, chats, "messaging_groups", "chat";
    Alias(Alias) as Alias, aliases, "chat_aliases", "alias";
    ChatSender(ChatSender) as ChatSender, chat_senders, "chat_senders", "chat sender";
    Wiring(WiringRow) as Wiring, wirings, "messaging_group_agents", "wiring";
    Rule(RuleRow) as Rule, rules, "routing_rules", "routing rule";
    Person(Person) as Person, people, "people", "person";
    Identity(Identity) as Identity, identities, "identities", "identity";
    Grant(Grant) as Grant, grants, "person_roles", "role";
    Token(Token) as Token, tokens, "tokens", "token";
    Budget(Budget) as Budget, budgets, "budgets", "budget";
    Exposure(Exposure) as Exposure, exposures, "isolation_exposures", "exposure";
    Policy(PolicyRow) as Policy, policies, "isolation_policies", "isolation policy";
}

impl Topology {
    pub fn new(revision: i64, changed_at: Option<Timestamp>) -> Self {
        Self { revision, changed_at, ..Self::default() }
    }

    pub fn put(&mut self, row: Row) {
        let pending = PolicyIndex::begin_update(self, row.table(), row.id(), Some(&row));
        self.put_row(row);
        PolicyIndex::finish_update(self, pending);
    }

    pub fn remove(&mut self, table: TableName, id: &str) {
        let pending = PolicyIndex::begin_update(self, table, id, None);
        self.remove_row(table, id);
        PolicyIndex::finish_update(self, pending);
    }

    pub fn mark_invalid(&mut self, table: TableName, id: &str) {
        self.remove(table, id);
        self.invalid_rows.insert((table, id.to_owned()));
    }

    pub fn is_invalid(&self, table: TableName, id: &str) -> bool {
        self.invalid_rows.contains(&(table, id.to_owned()))
    }

    fn unmark_invalid(&mut self, table: TableName, id: &str) {
        if !self.invalid_rows.is_empty() {
            self.invalid_rows.remove(&(table, id.to_owned()));
        }
    }
}

impl TableName {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|table| table.as_str() == name)
    }
}
