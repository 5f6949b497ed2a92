//! SQL with a varying number of arguments. sqlx's own builder writes `?`, which PostgreSQL rejects.

use sqlx::any::AnyRow;
use sqlx::{AnyPool, AssertSqlSafe, FromRow};

/// Only static text gets into the SQL; everything else is bound.
pub(super) struct Statement {
    sql: String,
    arguments: Vec<Argument>,
}

pub(super) enum Argument {
    Text(String),
    Number(i64),
}

impl From<&str> for Argument {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<i64> for Argument {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl Statement {
    pub fn new(sql: &'static str) -> Self {
        Self { sql: sql.to_owned(), arguments: Vec::new() }
    }

    pub fn sql(&mut self, sql: &'static str) -> &mut Self {
        self.sql.push_str(sql);
        self
    }

    pub fn bind(&mut self, argument: impl Into<Argument>) -> &mut Self {
        self.arguments.push(argument.into());
        self.sql.push_str(&format!("${}", self.arguments.len()));
        self
    }

    /// The right side of an `IN`.
    pub fn list<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> &mut Self {
        let mut separator = "(";
        for text in texts {
            self.sql(separator).bind(text);
            separator = ", ";
        }
        self.sql(if separator == "(" { "(NULL)" } else { ")" })
    }

    pub async fn fetch<T>(self, pool: &AnyPool) -> sqlx::Result<Vec<T>>
    where
        T: for<'row> FromRow<'row, AnyRow> + Send + Unpin,
    {
        let mut query = sqlx::query_as(AssertSqlSafe(self.sql));
        for argument in self.arguments {
            query = match argument {
                Argument::Text(text) => query.bind(text),
                Argument::Number(number) => query.bind(number),
            };
        }
        query.fetch_all(pool).await
    }
}
