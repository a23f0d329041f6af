//! How the model's types are kept in columns.

use rusqlite::{
    Result, Row,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::model::{Digest, JobId, RunId, TaskKey, Time};

pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

pub struct Micros(pub Time);

impl ToSql for Micros {
    fn to_sql(&self, column: Assign) -> Result<()> {
        self.0.timestamp_micros().to_sql(column)
    }
}

impl FromSql for Micros {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let micros = value.as_i64()?;
        Time::from_timestamp_micros(micros)
            .map(Self)
            .ok_or(FromSqlError::OutOfRange(micros))
    }
}

impl ToSql for Digest {
    fn to_sql(&self, column: Assign) -> Result<()> {
        self.to_bytes().to_sql(column)
    }
}

impl FromSql for Digest {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(|bytes| Self(u128::from_be_bytes(bytes)))
    }
}

/// A list of digests is stored as one after the other, and as NULL if it is empty.
pub fn digest_bytes(digests: &[Digest]) -> Option<Vec<u8>> {
    let bytes = digests.iter().flat_map(|digest| digest.to_bytes());
    (!digests.is_empty()).then(|| bytes.collect())
}

pub fn digests(row: &Row, column: usize) -> Result<Vec<Digest>> {
    let bytes = row.get::<_, Option<Vec<u8>>>(column)?.unwrap_or_default();
    let (chunks, _) = bytes.as_chunks();
    Ok(chunks
        .iter()
        .map(|&chunk| Digest(u128::from_be_bytes(chunk)))
        .collect())
}

macro_rules! integer_columns {
    ($($id:ident),*) => {$(
        impl ToSql for $id {
            fn to_sql(&self, column: Assign) -> Result<()> {
                self.0.to_sql(column)
            }
        }

        impl FromSql for $id {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )*};
}
integer_columns!(TaskKey, JobId, RunId);

pub fn json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    row.get(column).map(|Json(value)| value)
}

pub fn optional_json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<Option<T>> {
    Ok(row.get::<_, Option<_>>(column)?.map(|Json(value)| value))
}

pub fn time(row: &Row, column: usize) -> Result<Time> {
    row.get(column).map(|Micros(time)| time)
}

pub fn optional_time(row: &Row, column: usize) -> Result<Option<Time>> {
    Ok(row.get::<_, Option<_>>(column)?.map(|Micros(time)| time))
}
