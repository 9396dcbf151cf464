//! Column types that hold JSON.

use std::ops::{Deref, DerefMut};

use sea_orm::sea_query::{ArrayType, Nullable, ValueType, ValueTypeErr};
use sea_orm::{ColIdx, ColumnType, DbErr, JsonValue, QueryResult, TryGetError, TryGetable, Value};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};

/// A `T` in a text column, as JSON. The audit log holds the column as a string, so that is what
/// `Deserialize` reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JsonText<T>(pub T);

impl<T> Deref for JsonText<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for JsonText<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Serialize> From<JsonText<T>> for Value {
    fn from(json: JsonText<T>) -> Self {
        serde_json::to_string(&json.0).expect("column types have string keys").into()
    }
}

impl<T: DeserializeOwned> TryGetable for JsonText<T> {
    fn try_get_by<I: ColIdx>(row: &QueryResult, column: I) -> Result<Self, TryGetError> {
        let text = String::try_get_by(row, column)?;
        let to_error = |error| DbErr::Json(format!("column {column:?}: {error}")).into();
        serde_json::from_str(&text).map(Self).map_err(to_error)
    }
}

impl<T: DeserializeOwned> ValueType for JsonText<T> {
    fn try_from(value: Value) -> Result<Self, ValueTypeErr> {
        let text = <String as ValueType>::try_from(value)?;
        serde_json::from_str(&text).map(Self).map_err(|_| ValueTypeErr)
    }

    fn type_name() -> String {
        "JsonText".to_owned()
    }

    fn array_type() -> ArrayType {
        ArrayType::String
    }

    fn column_type() -> ColumnType {
        ColumnType::Text
    }
}

impl<T> Nullable for JsonText<T> {
    fn null() -> Value {
        Value::String(None)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for JsonText<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?)
            .map(Self)
            .map_err(D::Error::custom)
    }
}

/// Any JSON value, in a `jsonb` column on PostgreSQL and a text column on SQLite. It is held as
/// canonical text, which is compact and equal on both databases.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct JsonDocument(String);

impl JsonDocument {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.0)
    }
}

impl Default for JsonDocument {
    fn default() -> Self {
        Self("{}".to_owned())
    }
}

impl Deref for JsonDocument {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<JsonValue> for JsonDocument {
    fn from(mut value: JsonValue) -> Self {
        value.sort_all_objects();
        Self(value.to_string())
    }
}

/// Text that is not JSON becomes a JSON string.
impl From<&str> for JsonDocument {
    fn from(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_else(|_| JsonValue::from(text)).into()
    }
}

impl From<String> for JsonDocument {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<JsonDocument> for Value {
    fn from(document: JsonDocument) -> Self {
        document.parse::<JsonValue>().expect("a JsonDocument holds JSON").into()
    }
}

impl TryGetable for JsonDocument {
    fn try_get_by<I: ColIdx>(row: &QueryResult, column: I) -> Result<Self, TryGetError> {
        JsonValue::try_get_by(row, column).map(Self::from)
    }
}

impl ValueType for JsonDocument {
    fn try_from(value: Value) -> Result<Self, ValueTypeErr> {
        <JsonValue as ValueType>::try_from(value).map(Self::from)
    }

    fn type_name() -> String {
        "JsonDocument".to_owned()
    }

    fn array_type() -> ArrayType {
        ArrayType::Json
    }

    fn column_type() -> ColumnType {
        ColumnType::JsonBinary
    }
}
