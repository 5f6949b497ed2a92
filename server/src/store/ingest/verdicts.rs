//! Records what reruns showed.

use std::collections::{HashMap, HashSet};

use limbwise_protocol::{Retest, Verdict};
use limbwise_verify::Verified;
use sqlx::AnyConnection;

use crate::store::rows::{self, row};
use crate::store::states::Changes;

/// A run overrides "not applicable", and runs that disagree are flaky.
const UPSERT: &str = "
    INSERT INTO verdicts
    (finding_id, driver_id, example_id, shader_hash, naga, limbwise, verdict, reason, updated)
    VALUES {rows} ON CONFLICT (finding_id, driver_id, example_id, shader_hash, naga) DO UPDATE SET
    limbwise = excluded.limbwise,
    updated = excluded.updated,
    verdict = CASE
        WHEN verdicts.verdict IN (excluded.verdict, 'not-applicable') THEN excluded.verdict
        WHEN excluded.verdict = 'not-applicable' THEN verdicts.verdict
        ELSE 'flaky' END,
    reason = CASE
        WHEN verdicts.verdict IN (excluded.verdict, 'not-applicable') THEN excluded.reason
        WHEN excluded.verdict IN ('not-applicable', 'passing') THEN verdicts.reason
        ELSE excluded.reason END";

pub(super) fn name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Failing => "failing",
        Verdict::Passing => "passing",
        Verdict::Flaky => "flaky",
        Verdict::NotApplicable => "not-applicable",
    }
}

/// A retest of an example that has since been dropped is left out.
pub(super) async fn write_retests(
    connection: &mut AnyConnection,
    report: &Verified,
    now: i64,
    changes: &mut Changes,
) -> sqlx::Result<()> {
    let select = "SELECT id, finding_id FROM examples WHERE id IN ({rows})";
    let ids = report.retests.iter().map(|retest| row![&retest.example]).collect();
    let findings: HashMap<String, String> =
        rows::fetch(connection, select, ids).await?.into_iter().collect();
    let known =
        report.retests.iter().filter_map(|at| Some((&**findings.get(&at.example)?, at))).collect();
    findings.values().for_each(|finding| changes.mark_changed(finding, &report.adapter_id));
    write(connection, report, known, now).await
}

/// Each retest comes with its finding's id.
pub(super) async fn write(
    connection: &mut AnyConnection,
    report: &Verified,
    mut retests: Vec<(&str, &Retest)>,
    now: i64,
) -> sqlx::Result<()> {
    let Verified { driver_id, tools, .. } = report;
    // PostgreSQL lets one statement change a row only once.
    while !retests.is_empty() {
        let mut seen = HashSet::new();
        let firsts = retests.extract_if(.., |(_, at)| seen.insert((&at.example, &at.shader_hash)));
        let firsts = firsts.map(|(finding, Retest { example, verdict, reason, shader_hash })| {
            let (naga, limbwise) = (&tools.naga, &tools.limbwise);
            row![
                finding,
                driver_id,
                example,
                shader_hash,
                naga,
                limbwise,
                name(*verdict),
                reason,
                now
            ]
        });
        let firsts = firsts.collect();
        rows::execute(connection, UPSERT, firsts).await?;
    }
    Ok(())
}
