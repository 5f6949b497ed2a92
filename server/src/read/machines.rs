//! The farm's machines.

use std::time::Duration;

use limbwise_protocol::Driver;
use serde::Serialize;
use sqlx::any::AnyRow;
use sqlx::{AnyPool, Row};
use utoipa::ToSchema;

use super::request::{List, Paging};
use super::terms::Health;
use super::time::Time;
use super::{Result, from_json};

const SILENT_AFTER: Duration = Duration::from_secs(600);
const DRIVERS_SHOWN: i64 = 16;

/// A machine, named by its token.
#[derive(Serialize, ToSchema)]
pub(crate) struct Machine {
    pub name: String,
    pub health: Health,
    pub last_contact: Option<Time>,
    /// Summed over the drivers that ran together in its latest round.
    pub programs_per_minute: i64,
    /// The latest 16, the latest first.
    pub drivers: Vec<MachineDriver>,
}

/// A machine's latest report on one driver.
#[derive(Serialize, ToSchema)]
pub(crate) struct MachineDriver {
    /// The driver's id.
    pub id: String,
    #[serde(flatten)]
    pub description: Driver,
    pub health: Health,
    /// Why the adapter is sick.
    pub unusable: Option<String>,
    pub last_contact: Time,
    pub programs_per_minute: i64,
    pub reports: i64,
    pub limbwise: String,
    pub naga: String,
    /// When its latest round ended, and how long that took.
    #[serde(skip)]
    worked: (i64, i64),
}

/// By name. An admin's or a reader's token is not listed as a machine until it reports.
pub(crate) async fn list(pool: &AnyPool, paging: &Paging) -> Result<List<Machine>> {
    let sql = "SELECT name, COALESCE(revoked, -1) FROM tokens t \
        WHERE admin = 0 AND COALESCE(reader, 0) = 0 OR EXISTS (SELECT 1 FROM machine_drivers WHERE machine = t.name)";
    let tokens: Vec<(String, i64)> = sqlx::query_as(sql).fetch_all(pool).await?;
    let List { items: tokens, next } = paging.apply(tokens, |(name, _)| name)?;
    let mut items = Vec::new();
    for (name, revoked) in tokens {
        let mut drivers = drivers(pool, &name).await?;
        drivers
            .iter_mut()
            .filter(|_| revoked >= 0)
            .for_each(|driver| driver.health = Health::Revoked);
        let health = drivers.iter().map(|driver| driver.health).min().unwrap_or(Health::NeverSeen);
        let well = drivers.iter().filter(|driver| driver.health == Health::Well);
        // Rates add up only for drivers that ran at the same time.
        let middle = well
            .clone()
            .map(|driver| driver.worked)
            .max()
            .map_or(0, |(until, duration)| until - duration / 2);
        let well = well.filter(|driver| driver.worked.0 >= middle);
        items.push(Machine {
            name,
            health: if revoked < 0 { health } else { Health::Revoked },
            last_contact: drivers.first().map(|driver| driver.last_contact),
            programs_per_minute: well.map(|driver| driver.programs_per_minute).sum(),
            drivers,
        });
    }
    Ok(List { items, next })
}

pub(crate) async fn count_silent(pool: &AnyPool) -> Result<i64> {
    let sql = "SELECT COUNT(*) FROM tokens t WHERE revoked IS NULL
        AND (SELECT MAX(last_contact) FROM machine_drivers WHERE machine = t.name) < $1";
    Ok(sqlx::query_scalar(sql)
        .bind(crate::store::now() - SILENT_AFTER.as_millis() as i64)
        .fetch_one(pool)
        .await?)
}

async fn drivers(pool: &AnyPool, machine: &str) -> Result<Vec<MachineDriver>> {
    let sql = "SELECT m.*, (SELECT description FROM drivers WHERE id = m.driver_id) AS description \
        FROM (SELECT driver_id, last_contact, unusable, programs_per_minute, reports, limbwise, naga, \
        COALESCE(worked_until, last_contact) AS worked_until, COALESCE(worked_for, 60000) AS worked_for \
        FROM machine_drivers WHERE machine = $1 ORDER BY last_contact DESC, driver_id LIMIT $2) m \
        ORDER BY last_contact DESC, driver_id";
    let rows = sqlx::query(sql).bind(machine).bind(DRIVERS_SHOWN).fetch_all(pool).await?;
    rows.into_iter().map(MachineDriver::from_row).collect()
}

impl MachineDriver {
    pub fn version(&self) -> &str {
        super::drivers::version(&self.description)
    }

    fn from_row(row: AnyRow) -> Result<Self> {
        let unusable: Option<String> = row.try_get("unusable")?;
        let last_contact = Time(row.try_get("last_contact")?);
        let health = match unusable {
            _ if last_contact.age() > SILENT_AFTER => Health::Silent,
            Some(_) => Health::Sick,
            None => Health::Well,
        };
        Ok(Self {
            id: row.try_get("driver_id")?,
            description: from_json(&row.try_get::<String, _>("description")?)?,
            health,
            unusable,
            last_contact,
            programs_per_minute: row.try_get("programs_per_minute")?,
            reports: row.try_get("reports")?,
            limbwise: row.try_get("limbwise")?,
            naga: row.try_get("naga")?,
            worked: (row.try_get("worked_until")?, row.try_get("worked_for")?),
        })
    }
}
