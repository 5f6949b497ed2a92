//! SQL with a varying number of arguments. sqlx's own builder writes `?`, which PostgreSQL rejects.

use sqlx::any::AnyRow;
use sqlx::{AnyPool, AssertSqlSafe, FromRow};

use crate::store::rows::Cell;

/// Only static text gets into the SQL; everything else is bound.
pub(super) struct Statement {
    sql: String,
    arguments: Vec<Cell>,
}

impl Statement {
    pub fn new(sql: &'static str) -> Self {
        Self { sql: sql.to_owned(), arguments: Vec::new() }
    }

    pub fn sql(&mut self, sql: &'static str) -> &mut Self {
        self.sql.push_str(sql);
        self
    }

    pub fn bind(&mut self, argument: impl Into<Cell>) -> &mut Self {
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

    pub async fn fetch<T: for<'r> FromRow<'r, AnyRow>>(
        self,
        pool: &AnyPool,
    ) -> sqlx::Result<Vec<T>> {
        self.rows(pool).await?.iter().map(T::from_row).collect()
    }

    pub async fn rows(self, pool: &AnyPool) -> sqlx::Result<Vec<AnyRow>> {
        let mut query = sqlx::query(AssertSqlSafe(self.sql));
        for argument in self.arguments {
            query = match argument {
                Cell::Text(text) => query.bind(text),
                Cell::Integer(number) => query.bind(number),
            };
        }
        query.fetch_all(pool).await
    }
}
