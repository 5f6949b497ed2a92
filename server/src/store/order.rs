//! The order of an adapter's builds: an admin's, or else by version. Those without one come last, by first sighting.

use limbwise_protocol::Driver;
use sqlx::AnyConnection;

use super::rows::{self, Cell, row};
use super::{now, states};

pub(crate) const BY_ADMIN: &str = "admin";

struct Build {
    id: String,
    version: Option<Vec<u64>>,
    first_seen: i64,
    position: i64,
    rank: Option<i64>,
}

/// What has happened to an adapter.
#[derive(Clone, Copy)]
pub(crate) enum Event<'a> {
    /// It has this new build, which is its last so far.
    Added(&'a str),
    /// An admin has listed all of its builds.
    Ordered(&'a [String]),
    /// An admin has moved this one build, which gives this list and says nothing of the others.
    Moved(&'a str, &'a [String]),
    /// An admin has withdrawn that list.
    Reset,
    /// It comes from version 1, which did not record who ordered it.
    Adopted,
}

/// Orders the adapters of a database or an export of version 1.
pub(super) async fn adopt(connection: &mut AnyConnection) -> sqlx::Result<()> {
    let select = sqlx::query_scalar::<_, String>("SELECT id FROM adapters WHERE ordering IS NULL");
    for adapter in select.fetch_all(&mut *connection).await? {
        update(connection, &adapter, Event::Adopted).await?;
    }
    Ok(())
}

/// Puts the builds in order, and works out again which findings are fixed or regressed on them.
pub(super) async fn update(
    connection: &mut AnyConnection,
    adapter: &str,
    event: Event<'_>,
) -> sqlx::Result<()> {
    let select = sqlx::query_scalar("SELECT COALESCE(ordering, '') FROM adapters WHERE id = $1")
        .bind(adapter);
    let before: String = select.fetch_one(&mut *connection).await?;
    let mut builds = read(connection, adapter).await?;
    let first = builds.first().map_or(0, |build| build.position);
    let is_admins = match event {
        Event::Added(_) => before == BY_ADMIN,
        Event::Ordered(_) | Event::Moved(..) => true,
        Event::Reset => false,
        Event::Adopted => !builds.is_sorted_by_key(|build| build.first_seen),
    };
    let has_versions = builds.iter().any(|build| build.version.is_some());
    match event {
        _ if !is_admins => {
            builds.sort_by_key(|build| {
                (build.version.is_none(), build.version.clone(), build.first_seen)
            });
            let versions = Vec::from_iter(builds.iter().filter_map(|build| build.version.clone()));
            for build in &mut builds {
                build.rank = build
                    .version
                    .as_ref()
                    .map(|own| versions.partition_point(|it| it < own) as i64);
            }
        }
        Event::Added(id) => insert(&mut builds, id),
        _ => {
            if let Event::Ordered(ids) | Event::Moved(_, ids) = event {
                builds.sort_by_key(|build| ids.iter().position(|id| *id == build.id));
            }
            let is_unmoved = |build: &Build| matches!(event, Event::Moved(id, _) if id != build.id);
            let equals =
                builds.chunk_by_mut(|a, b| a.rank == b.rank && is_unmoved(a) && is_unmoved(b));
            equals.zip(0..).for_each(|(equals, rank)| {
                equals.iter_mut().for_each(|build| build.rank = Some(rank))
            });
        }
    }
    let ordering = if is_admins {
        BY_ADMIN
    } else if has_versions {
        "version"
    } else {
        "sighting"
    };
    sqlx::query("UPDATE adapters SET ordering = $1 WHERE id = $2")
        .bind(ordering)
        .bind(adapter)
        .execute(&mut *connection)
        .await?;
    let update = "WITH moved (driver, place, new_rank) AS (VALUES {rows})
        UPDATE drivers SET position = place, rank = new_rank FROM moved WHERE id = driver";
    let moved = builds.iter().zip(0..).map(|(build, place)| {
        row![&build.id, first.saturating_add(place), Cell::Integer(build.rank)]
    });
    rows::execute(connection, update, moved.collect()).await?;
    // A new build has no verdicts yet, and leaves the others as they were.
    if matches!(event, Event::Added(_)) && ordering == before {
        return Ok(());
    }
    let select = "SELECT DISTINCT finding_id FROM states JOIN drivers ON id = driver_id WHERE adapter_id = $1";
    let findings: Vec<String> =
        sqlx::query_scalar(select).bind(adapter).fetch_all(&mut *connection).await?;
    let mut changes = states::Changes::default();
    findings.iter().for_each(|finding| changes.mark_changed(finding, adapter));
    states::derive(connection, changes, now()).await
}

/// Puts a new build into an admin's order. It has a rank only if its version fits between its neighbours'.
fn insert(builds: &mut Vec<Build>, id: &str) {
    let Some(mut new) = builds.extract_if(.., |build| build.id == id).next() else { return };
    let has_versions = new.version.is_some() && builds.iter().all(|build| build.version.is_some());
    let place = builds
        .iter()
        .rposition(|build| !has_versions || build.version <= new.version)
        .map_or(0, |at| at + 1);
    let (earlier, later) = builds.split_at_mut(place);
    if has_versions && earlier.iter().all(|build| build.version <= new.version) {
        let last = earlier.iter().filter_map(|build| build.rank).max().unwrap_or(-1);
        new.rank = earlier
            .iter()
            .find(|build| build.version == new.version)
            .map_or(Some(last + 1), |build| build.rank);
        later.iter_mut().filter_map(|build| build.rank.as_mut()).for_each(|rank| *rank += 1);
    }
    builds.insert(place, new);
}

/// In their present order.
async fn read(connection: &mut AnyConnection, adapter: &str) -> sqlx::Result<Vec<Build>> {
    let select =
        "SELECT position, id, description, first_seen, rank FROM drivers WHERE adapter_id = $1";
    let mut rows: Vec<(i64, String, String, i64, Option<i64>)> =
        sqlx::query_as(select).bind(adapter).fetch_all(connection).await?;
    rows.sort();
    let build = |(position, id, description, first_seen, rank): (_, _, String, _, _)| {
        let version = serde_json::from_str(&description).ok().as_ref().and_then(version);
        Build { id, version, first_seen, position, rank }
    };
    Ok(rows.into_iter().map(build).collect())
}

/// The numbers after `Mesa`, or else the last dotted ones outside brackets: earlier ones are the API's.
fn version(driver: &Driver) -> Option<Vec<u64>> {
    // Metal's drivers come with the system, and have no version of their own.
    let text = if driver.backend == "metal" {
        crate::read::drivers::version(driver)
    } else {
        &driver.driver
    };
    let numbers = |word: &str| {
        let parts = word
            .split(['-', '+', '~'])
            .next()?
            .split('.')
            .map(|part| part.trim_start_matches('Q').parse().ok());
        parts.collect::<Option<Vec<u64>>>().filter(|parts| parts.len() > 1)
    };
    match text.split_once("Mesa ") {
        Some((_, rest)) => numbers(rest.split(' ').next()?),
        None => text
            .split(['(', ')'])
            .step_by(2)
            .flat_map(str::split_whitespace)
            .filter_map(numbers)
            .last(),
    }
}

#[test]
fn each_vendors_version_is_read() {
    for (text, expected) in [
        ("llvmpipe Mesa 22.3.6 (LLVM 15.0.6)", &[22, 3, 6][..]),
        ("4.5 (Core Profile) Mesa 26.3.0-devel (git-1a2b3c4)", &[26, 3, 0]),
        ("4.6.0 NVIDIA 580.65.06", &[580, 65, 6]),
        ("AMD proprietary driver 24.10.1 (LLPC 2.0)", &[24, 10, 1]),
        ("AMD open-source driver 2024.Q2.1 (LLPC)", &[2024, 2, 1]),
        ("4.6.0 - Build 31.0.101.5768", &[31, 0, 101, 5768]),
        ("Chromium 156.0.8078.159", &[156, 0, 8078, 159]),
        ("Firefox 153.0", &[153, 0]),
        ("nightly 1234567", &[]),
    ] {
        let driver = Driver { driver: text.into(), ..Driver::default() };
        assert_eq!(version(&driver).unwrap_or_default(), expected, "{text}");
    }
}
