//! Adds a batch of reports to what is known of drivers and machines.

use std::collections::{BTreeMap, HashMap};

use limbwise_verify::{Verified, storable};
use sqlx::AnyConnection;

use crate::store::order::{self, Event};
use crate::store::rows::{self, Cell, MAX_COUNT, add, add_up, row, to_json};

const DAY: i64 = 86_400_000;

/// The reports on each driver, in the order of arrival.
type ByDriver<'a> = BTreeMap<&'a str, Vec<&'a Verified>>;

pub(super) async fn write(
    connection: &mut AnyConnection,
    reports: &[&Verified],
    now: i64,
) -> sqlx::Result<()> {
    let mut by_driver = ByDriver::new();
    for report in reports {
        by_driver.entry(&report.driver_id).or_default().push(report);
    }
    let select =
        "SELECT id, cells FROM drivers LEFT JOIN coverage ON driver_id = id WHERE id IN ({rows})";
    let ids = by_driver.keys().map(|id| row![*id]).collect();
    let stored = rows::fetch::<(String, Option<String>)>(connection, select, ids).await?;
    let mut stored: HashMap<_, _> = stored.into_iter().collect();
    for report in reports {
        if !stored.contains_key(&report.driver_id) {
            register_driver(connection, report, now).await?;
            stored.insert(report.driver_id.clone(), None);
        }
    }
    write_totals(connection, &by_driver, now).await?;
    write_days(connection, &by_driver, now).await?;
    write_machines(connection, reports, now).await?;
    write_coverage(connection, &by_driver, &stored).await
}

async fn register_driver(
    connection: &mut AnyConnection,
    report: &Verified,
    now: i64,
) -> sqlx::Result<()> {
    let Verified { driver, driver_id, adapter_id, .. } = report;
    let insert = "INSERT INTO adapters (id, backend, name) VALUES {rows} ON CONFLICT DO NOTHING";
    let adapter = row![adapter_id, &driver.backend, storable(driver.adapter_name())];
    rows::execute(connection, insert, vec![adapter]).await?;

    // It goes last even if the clocks of two servers differ.
    let last =
        sqlx::query_scalar("SELECT COALESCE(MAX(position), 0) FROM drivers WHERE adapter_id = $1");
    let last: i64 = last.bind(adapter_id).fetch_one(&mut *connection).await?;
    let insert = "INSERT INTO drivers
        (id, adapter_id, description, position, first_seen, last_seen, reports, programs, results)
        VALUES {rows}";
    let position = now.max(last.saturating_add(1));
    let driver = row![driver_id, adapter_id, to_json(driver)?, position, now, now, 0, 0, 0];
    rows::execute(connection, insert, vec![driver]).await?;
    order::update(connection, adapter_id, Event::Added(driver_id)).await
}

fn sum(reports: &[&Verified], count: fn(&Verified) -> i64) -> i64 {
    reports.iter().fold(0, |sum, report| add(sum, count(report)))
}

async fn write_totals(
    connection: &mut AnyConnection,
    by_driver: &ByDriver<'_>,
    now: i64,
) -> sqlx::Result<()> {
    let sums =
        ["reports", "programs", "results"].map(|column| add_up("drivers", column)).join(", ");
    let update = format!(
        "WITH excluded (id, seen, reports, programs, results) AS (VALUES {{rows}})
         UPDATE drivers SET last_seen = seen, {sums} FROM excluded WHERE drivers.id = excluded.id"
    );
    let totals = by_driver.iter().map(|(id, reports)| {
        let results = sum(reports, |report| report.results.try_into().unwrap_or(MAX_COUNT));
        row![*id, now, reports.len() as i64, sum(reports, |report| report.programs), results]
    });
    rows::execute(connection, &update, totals.collect()).await
}

async fn write_days(
    connection: &mut AnyConnection,
    by_driver: &ByDriver<'_>,
    now: i64,
) -> sqlx::Result<()> {
    let sums = ["programs", "failures"].map(|column| add_up("driver_days", column)).join(", ");
    let upsert = format!(
        "INSERT INTO driver_days (driver_id, day, programs, failures) VALUES {{rows}}
         ON CONFLICT (driver_id, day) DO UPDATE SET {sums}"
    );
    let failures =
        |report: &Verified| report.examples.iter().map(|at| i64::from(at.finding.count)).sum();
    let days = by_driver.iter().map(|(id, reports)| {
        row![*id, now / DAY, sum(reports, |report| report.programs), sum(reports, failures)]
    });
    rows::execute(connection, &upsert, days.collect()).await
}

async fn write_machines(
    connection: &mut AnyConnection,
    reports: &[&Verified],
    now: i64,
) -> sqlx::Result<()> {
    let mut by_machine = BTreeMap::<_, Vec<_>>::new();
    for report in reports {
        by_machine.entry((&report.machine, &report.driver_id)).or_default().push(*report);
    }
    // A report that only has retests says nothing about the rate, but a sick adapter has none.
    let upsert = format!(
        "INSERT INTO machine_drivers
         (machine, driver_id, last_contact, unusable, programs_per_minute, reports, limbwise, naga, worked_until, worked_for)
         VALUES {{rows}} ON CONFLICT (machine, driver_id) DO UPDATE SET
         last_contact = excluded.last_contact, unusable = excluded.unusable,
         limbwise = excluded.limbwise, naga = excluded.naga, {},
         worked_until = COALESCE(excluded.worked_until, machine_drivers.worked_until),
         worked_for = COALESCE(excluded.worked_for, machine_drivers.worked_for),
         programs_per_minute = CASE WHEN excluded.programs_per_minute > 0 OR excluded.unusable IS NOT NULL
             THEN excluded.programs_per_minute ELSE machine_drivers.programs_per_minute END",
        add_up("machine_drivers", "reports"),
    );
    let latest = by_machine.into_iter().map(|((machine, driver), reports)| {
        let Verified { unusable, tools, .. } = reports[reports.len() - 1];
        let work = reports
            .iter()
            .rfind(|report| report.programs_per_minute > 0)
            .filter(|_| unusable.is_none());
        let rate = work.map_or(0, |report| report.programs_per_minute);
        let [until, duration] =
            [work.map(|_| now), work.map(|report| report.milliseconds)].map(Cell::Integer);
        let (unusable, count) = (Cell::Text(unusable.clone()), reports.len() as i64);
        row![
            machine,
            driver,
            now,
            unusable,
            rate,
            count,
            &tools.limbwise,
            &tools.naga,
            until,
            duration
        ]
    });
    rows::execute(connection, &upsert, latest.collect()).await
}

async fn write_coverage(
    connection: &mut AnyConnection,
    by_driver: &ByDriver<'_>,
    stored: &HashMap<String, Option<String>>,
) -> sqlx::Result<()> {
    let mut merged = Vec::new();
    for (id, reports) in by_driver {
        if reports.iter().any(|report| !report.passed.is_empty()) {
            let cells = merge(stored[*id].as_deref().unwrap_or("{}"), reports)?;
            merged.push(row![*id, cells]);
        }
    }
    let upsert = "INSERT INTO coverage (driver_id, cells) VALUES {rows}
        ON CONFLICT (driver_id) DO UPDATE SET cells = excluded.cells";
    rows::execute(connection, upsert, merged).await
}

/// Gives the JSON of the cells.
fn merge(stored: &str, reports: &[&Verified]) -> sqlx::Result<String> {
    let mut cells: BTreeMap<&str, BTreeMap<&str, i64>> =
        serde_json::from_str(stored).map_err(|error| sqlx::Error::Decode(error.into()))?;
    for passed in reports.iter().flat_map(|report| &report.passed) {
        let count = cells.entry(passed.op.name()).or_default().entry(passed.widths).or_default();
        *count = add(*count, passed.programs.into());
    }
    to_json(&cells)
}
