//! Records a finding, and decides which of its examples to keep.

use std::cmp::Reverse;
use std::collections::HashSet;

use limbwise_protocol::{Finding, Retest};
use limbwise_verify::{Example, Verified};
use sqlx::AnyConnection;

use super::verdicts;
use crate::store::rows::{self, Cell, add_up, row, to_json};

/// Every driver replays them all.
const MAX_EXAMPLES: usize = 8;

const UNKNOWN_LAYER: &str = "unknown";

/// An example that fails on a driver.
#[derive(sqlx::FromRow)]
struct Failure {
    example_id: String,
    driver_id: String,
    adapter_id: String,
}

pub(super) async fn write(
    connection: &mut AnyConnection,
    report: &Verified,
    example: &Example,
    now: i64,
) -> sqlx::Result<()> {
    let finding = &example.finding;
    let layer = count(connection, example, now).await?;
    let names_layer = layer == UNKNOWN_LAYER && finding.layer != UNKNOWN_LAYER;
    let select = "SELECT id, size FROM examples WHERE finding_id = $1";
    let mut kept: Vec<(String, i64)> =
        sqlx::query_as(select).bind(&finding.signature).fetch_all(&mut *connection).await?;
    kept.sort_by(|(a_id, a_size), (b_id, b_size)| (a_size, a_id).cmp(&(b_size, b_id)));
    let is_kept = kept.iter().any(|(id, _)| *id == example.id);
    let is_smallest = kept.first().is_none_or(|(_, size)| example.size < *size);

    let mut is_wanted = !is_kept || names_layer;
    if !is_kept && kept.len() >= MAX_EXAMPLES {
        let must_stay = is_smallest || names_layer;
        // Otherwise a common bug would add a verdict with every report.
        if !must_stay && is_redundant(connection, report, example).await? {
            return Ok(());
        }
        let failures = failures(connection, report, example).await?;
        // The smallest is first, and stays unless a smaller one has come.
        let others = kept[usize::from(!is_smallest)..].iter().map(|(id, size)| (&**id, *size));
        let newcomer = (!must_stay).then_some((&*example.id, example.size));
        let dropped = least_useful(newcomer.into_iter().chain(others), &failures);
        is_wanted = dropped != Some(&example.id);
        let delete = sqlx::query("DELETE FROM examples WHERE id = $1").bind(dropped);
        delete.execute(&mut *connection).await?;
    }
    if is_wanted {
        keep(connection, report, example, now).await?;
    }
    if is_smallest || names_layer {
        let update = "UPDATE findings SET ops = COALESCE($1, ops), layer = COALESCE($2, layer) WHERE id = $3";
        let update = sqlx::query(update).bind(is_smallest.then_some(&example.ops));
        let update = update.bind(names_layer.then_some(&finding.layer)).bind(&finding.signature);
        update.execute(&mut *connection).await?;
    }
    let rerun = Retest {
        example: example.id.clone(),
        verdict: example.verdict,
        reason: example.reason.clone(),
        shader_hash: finding.shader_hash.clone(),
    };
    verdicts::write(connection, report, vec![(&finding.signature, &rerun)], now).await
}

/// Gives the finding's layer so far.
async fn count(
    connection: &mut AnyConnection,
    example: &Example,
    now: i64,
) -> sqlx::Result<String> {
    let upsert = format!(
        "INSERT INTO findings (id, kind, layer, ops, first_seen, last_seen, hits, triage, group_id, cause) VALUES {{rows}}
         ON CONFLICT (id) DO UPDATE SET last_seen = excluded.last_seen, group_id = COALESCE(findings.group_id, excluded.group_id),
         cause = CASE WHEN findings.group_id IS NULL THEN excluded.cause ELSE findings.cause END, {} RETURNING layer",
        add_up("findings", "hits"),
    );
    let Example { finding, ops, .. } = example;
    let hits = i64::from(finding.count);
    let [group, cause] = [&finding.group, &finding.cause]
        .map(|text| Cell::Text(Some(text.clone()).filter(|it| !it.is_empty())));
    let new = row![
        &finding.signature,
        &finding.kind,
        &finding.layer,
        ops,
        now,
        now,
        hits,
        "open",
        group,
        cause
    ];
    let (layer,) =
        rows::fetch(connection, &upsert, vec![new]).await?.pop().ok_or(sqlx::Error::RowNotFound)?;
    Ok(layer)
}

/// An example that is already there takes this report's evidence.
async fn keep(
    connection: &mut AnyConnection,
    report: &Verified,
    example: &Example,
    now: i64,
) -> sqlx::Result<()> {
    let upsert =
        "INSERT INTO examples (id, finding_id, size, layer, ops, finding, driver_id, created)
        VALUES {rows} ON CONFLICT (id) DO UPDATE
        SET layer = excluded.layer, finding = excluded.finding, driver_id = excluded.driver_id";
    let Example { id, finding, size, ops, .. } = example;
    let Finding { signature, layer, .. } = finding;
    let new = row![id, signature, *size, layer, ops, to_json(finding)?, &report.driver_id, now];
    rows::execute(connection, upsert, vec![new]).await
}

async fn is_redundant(
    connection: &mut AnyConnection,
    report: &Verified,
    example: &Example,
) -> sqlx::Result<bool> {
    let select =
        "SELECT COUNT(*) FROM verdicts WHERE finding_id = $1 AND driver_id = $2 AND verdict = $3";
    let query = sqlx::query_scalar(select).bind(&example.finding.signature).bind(&report.driver_id);
    let alike: i64 = query.bind(verdicts::name(example.verdict)).fetch_one(connection).await?;
    Ok(alike > 0)
}

/// Those of the kept examples, and of the new one.
async fn failures(
    connection: &mut AnyConnection,
    report: &Verified,
    example: &Example,
) -> sqlx::Result<Vec<Failure>> {
    let select = "SELECT example_id, verdicts.driver_id, adapter_id FROM verdicts
        JOIN examples ON examples.id = example_id JOIN drivers ON drivers.id = verdicts.driver_id
        WHERE verdicts.finding_id = $1 AND verdict IN ('failing', 'flaky')";
    let mut failures =
        sqlx::query_as(select).bind(&example.finding.signature).fetch_all(connection).await?;
    let (driver_id, adapter_id) = (report.driver_id.clone(), report.adapter_id.clone());
    failures.push(Failure { example_id: example.id.clone(), driver_id, adapter_id });
    Ok(failures)
}

/// The example whose loss leaves the most adapters, and then the most drivers, with one that fails
/// there. Of equals it is the largest, and then the first.
fn least_useful<'a>(
    examples: impl Iterator<Item = (&'a str, i64)>,
    failures: &[Failure],
) -> Option<&'a str> {
    let left_without = |example: &str, owner: fn(&Failure) -> &str| {
        let others = failures.iter().filter(|failure| failure.example_id != example);
        others.map(owner).collect::<HashSet<_>>().len()
    };
    let dispensability = |(id, size): &(&str, i64)| {
        Reverse((
            left_without(id, |at| &at.adapter_id),
            left_without(id, |at| &at.driver_id),
            *size,
        ))
    };
    examples.min_by_key(dispensability).map(|(id, _)| id)
}
