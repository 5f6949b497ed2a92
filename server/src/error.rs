/// Why the database or the server could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What was asked for is wrong in this way. Nothing was changed.
    #[error("{0}")]
    Invalid(String),
    /// The database has a schema that this version does not know.
    #[error(
        "a later version of Limbwise has upgraded this database (to schema {0}); use that version"
    )]
    LaterVersion(i64),
    /// The database failed, with this message.
    #[error("{0}")]
    Database(String),
    /// A file or a socket failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

#[doc(hidden)]
impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.to_string())
    }
}
