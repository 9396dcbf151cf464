//! Binds values, and batches of rows, as the parameters of a statement.

use sea_orm::sea_query::{ArrayType, ValueType};
use sea_orm::{DbBackend, Statement, Value};
use serde::ser::{Error as _, Serialize, Serializer};
use sqlx::Arguments;
use sqlx::error::BoxDynError;
use sqlx::postgres::PgArguments;

pub struct Parameters {
    pub backend: DbBackend,
    values: Vec<Value>,
}

impl Parameters {
    pub fn new(backend: DbBackend) -> Self {
        Self { backend, values: Vec::new() }
    }

    /// Returns the placeholder for `value`.
    pub fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("${}", self.values.len())
    }

    /// Returns a `FROM` item named `batch` that has these columns and rows, or `None` if there
    /// are no rows.
    pub fn bind_rows<Row: IntoIterator<Item = Value>>(
        &mut self,
        columns: &[&str],
        rows: impl IntoIterator<Item = Row>,
    ) -> Option<String> {
        let mut rows = rows.into_iter().peekable();
        rows.peek()?;
        if self.backend == DbBackend::Postgres {
            let mut arrays = vec![Vec::new(); columns.len()];
            for row in rows {
                arrays.iter_mut().zip(row).for_each(|(array, value)| array.push(value));
            }
            let fields = arrays.into_iter().zip(columns).map(|(array, column)| {
                let array = self.bind(Value::Array(array[0].array_type(), Some(array.into())));
                format!("unnest({array}) AS {column}")
            });
            return Some(format!("(SELECT {}) AS batch", Vec::from_iter(fields).join(", ")));
        }
        let rows: Vec<Vec<_>> = rows.map(|row| row.into_iter().map(JsonScalar).collect()).collect();
        let json = self.bind(serde_json::to_string(&rows).expect("scalars serialize"));
        let fields = columns.iter().enumerate().map(|(i, name)| format!("value ->> {i} AS {name}"));
        let fields = Vec::from_iter(fields).join(", ");
        Some(format!("(SELECT {fields} FROM jsonb_each({json})) AS batch"))
    }

    pub fn into_statement(self, sql: String) -> Statement {
        Statement::from_sql_and_values(self.backend, sql, self.values)
    }

    /// Encodes parameters that [`Self::bind_rows`] made. sea-orm cannot bind an array with NULLs.
    pub fn into_postgres_arguments(self) -> Result<PgArguments, BoxDynError> {
        fn unwrap_all<T>(array: Vec<Value>) -> Vec<Option<T>>
        where
            Option<T>: ValueType,
        {
            array.into_iter().map(Value::unwrap).collect()
        }
        let mut arguments = PgArguments::default();
        for value in self.values {
            match value {
                Value::Array(ArrayType::String, Some(it)) => {
                    arguments.add(unwrap_all::<String>(*it))
                }
                Value::Array(ArrayType::BigInt, Some(it)) => arguments.add(unwrap_all::<i64>(*it)),
                Value::Array(ArrayType::Int, Some(it)) => arguments.add(unwrap_all::<i32>(*it)),
                Value::Array(ArrayType::Bool, Some(it)) => arguments.add(unwrap_all::<bool>(*it)),
                other => Err(format!("unsupported parameter type {:?}", other.array_type()).into()),
            }?;
        }
        Ok(arguments)
    }
}

/// Serializes a value of one of the four types that traffic columns have.
pub struct JsonScalar<V>(pub V);

impl<V: std::borrow::Borrow<Value>> Serialize for JsonScalar<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.borrow() {
            Value::String(text) => text.serialize(serializer),
            Value::BigInt(number) => number.serialize(serializer),
            Value::Int(number) => number.serialize(serializer),
            Value::Bool(flag) => flag.serialize(serializer),
            other => Err(S::Error::custom(format!("unsupported type {:?}", other.array_type()))),
        }
    }
}
