//! A finding's folder as a tar archive. Whatever can be run is made here, from the checked case.

use std::io;

use limbwise_fuzz::{Attachment, Identity, Job, fenced};
use limbwise_interp::{Batch, Case};
use limbwise_protocol::Driver;
use serde_json::json;

use super::example::{self, Choice, Difference, StoredExample};
use super::findings::{self, FindingSummary};
use super::request::Id;
use super::{Error, Result, compute, drivers};
use crate::AppState;

pub(super) const PAGE: &str = "repro.html";

/// The folder's name, and the archive.
pub(super) async fn of(app: AppState, id: &Id, choice: Choice) -> Result<(String, Vec<u8>)> {
    let (folder, files, created) = gather(app, id, choice).await?;
    let archive = archive(&folder, &files, created / 1000).map_err(Error::damaged)?;
    Ok((folder, archive))
}

pub(super) async fn page(app: AppState, id: &Id, choice: Choice) -> Result<Vec<u8>> {
    let page = gather(app, id, choice).await?.1.into_iter().find(|file| file.path == PAGE);
    page.map(|file| file.contents)
        .ok_or_else(|| Error::Missing("page for browsers in", id.to_string()))
}

/// The folder's name, its files, and when its example came.
async fn gather(app: AppState, id: &Id, choice: Choice) -> Result<(String, Vec<Attachment>, i64)> {
    let finding = findings::one(&app.pool, id).await?;
    let (example, failing_on) =
        choice.among(&app.pool, &example::of_finding(&app.pool, id).await?).await?;
    let driver = drivers::build(&app.pool, failing_on.as_ref().unwrap_or(&example.driver_id))
        .await?
        .description;
    let folder = format!("{}-{id}", finding.kind);
    compute(move || Ok((folder, files(&app, &finding, &example, &driver)?, example.created.0)))
        .await
}

fn files(
    app: &AppState,
    finding: &FindingSummary,
    example: &StoredExample,
    driver: &Driver,
) -> Result<Vec<Attachment>> {
    let (case, variant) = example.case()?;
    let program = &case.programs()[0];
    let mut inputs = Batch::new(program.parameter_widths());
    case.runs().iter().try_for_each(|run| inputs.push(run.arguments())).map_err(Error::damaged)?;
    let mut subject = Identity::new(&driver.backend, &driver.adapter, &driver.driver);
    subject.details.clone_from(&driver.details);

    let job = Job::new(program, &inputs, &variant);
    let mut files = (app.options.attachments)(&subject, job);
    let record = json!({
        "version": 1,
        "signature": finding.id,
        "group": finding.group,
        "kind": finding.kind,
        "layer": example.reported.layer,
        "evidence": example.reported.evidence,
        "count": finding.hits,
        "ops": program.instructions().len(),
        "subject": subject,
        "lowering": variant.to_string(),
    });
    let own = [
        ("case.ll", case.to_string()),
        ("finding.json", format!("{record:#}\n")),
        ("report.md", report(finding, example, &case, driver)),
    ];
    files.extend(own.map(|(path, text)| Attachment::new(path, text)));
    Ok(files)
}

fn report(
    finding: &FindingSummary,
    example: &StoredExample,
    case: &Case,
    driver: &Driver,
) -> String {
    let reported = &example.reported;
    let describe = |wrong: &Difference| {
        let (input, actual) = (wrong.input(), wrong.actual_text());
        let Difference { result, expected, .. } = wrong;
        format!(
            "input     ({input})\nresult    {result}\nexpected  {expected}\nactual    {actual}\n\n"
        )
    };
    let symptom: String = example.differences(case).iter().map(describe).collect();
    let named =
        [("backend", &driver.backend), ("adapter", &driver.adapter), ("driver", &driver.driver)];
    let others = driver.details.iter().chain(&driver.labels).map(|(key, value)| (&**key, value));
    let system: String =
        named.into_iter().chain(others).map(|(key, value)| format!("{key}: {value}\n")).collect();
    let sections = [
        format!("# Integer {} in `{}`", finding.kind, finding.title()),
        fenced("text", &(symptom + &reported.message)),
        format!("## Program\n\n{}", fenced("llvm", &case.to_string())),
        format!("## Layer at fault: {}", reported.layer),
        fenced("text", &reported.evidence.join("\n")),
        format!("## System\n\n{}", fenced("text", &system)),
        format!(
            "## To see it again\n\nIn this folder, `limbwise test case.ll --on SUBJECT`. Where there is \
             a `repro` folder, `cargo run` in it needs only wgpu. Signature: `{}`.\n",
            finding.id
        ),
    ];
    sections.join("\n\n")
}

fn archive(folder: &str, files: &[Attachment], modified: i64) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for Attachment { path, contents, .. } in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(modified.try_into().unwrap_or(0));
        archive.append_data(&mut header, format!("{folder}/{path}"), &contents[..])?;
    }
    archive.into_inner()
}
