//! An empty database of either kind, which lasts as long as a test.

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

pub struct Storage {
    pub url: String,
    place: Place,
}

enum Place {
    Folder { _removed_on_drop: TempDir },
    Cluster { url: String, name: String },
}

impl Storage {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = folder.path().join("farm.db").display().to_string();
        Self { url, place: Place::Folder { _removed_on_drop: folder } }
    }

    pub fn postgres() -> Self {
        let url = std::env::var("LIMBWISE_TEST_POSTGRES").expect("LIMBWISE_TEST_POSTGRES is set");
        let name = format!("dashboard_{}", fastrand::u64(..));
        execute(&url, format!("CREATE DATABASE {name}")).unwrap();
        let own = format!("{url}{}dbname={name}", if url.contains('?') { '&' } else { '?' });
        Self { url: own, place: Place::Cluster { url, name } }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Place::Cluster { url, name } = &self.place {
            _ = execute(url, format!("DROP DATABASE {name} WITH (FORCE)"));
        }
    }
}

fn execute(url: &str, sql: String) -> sqlx::Result<()> {
    tokio::runtime::Runtime::new()?.block_on(async {
        let mut connection = PgConnection::connect(url).await?;
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.map(drop)
    })
}
