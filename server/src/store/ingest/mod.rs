//! Stores verified reports. Those that arrive during one commit share the next.

mod counts;
mod examples;
mod verdicts;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use limbwise_verify::Verified;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{mpsc, oneshot};

use super::rows::{self, row};
use super::{Store, Transaction, is_outage, now, states};
use crate::Problem;

const MAX_BATCH: usize = 256;
/// As long as an agent waits between tries.
const OUTAGE_MILLISECONDS: i64 = 300_000;

/// Whether the report was new.
type Reply = oneshot::Sender<Result<bool, Problem>>;

/// A handle to this server's one writer of reports.
#[derive(Clone)]
pub(crate) struct Ingest(mpsc::Sender<(Verified, Reply)>, Arc<Writer>);

impl Ingest {
    /// Starts the writer, which ends with the last clone.
    pub fn start(store: Store, commits: Counter) -> Self {
        let (sender, mut receiver) = mpsc::channel(MAX_BATCH);
        let writer = Arc::new(Writer { store, commits, last_outage: AtomicI64::new(0) });
        let handle = Self(sender, Arc::clone(&writer));
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while receiver.recv_many(&mut batch, MAX_BATCH).await > 0 {
                let (reports, replies) = batch.drain(..).unzip();
                // A task of its own, so that a panic costs one batch and not the server.
                let _ = tokio::spawn(Arc::clone(&writer).answer(reports, replies)).await;
            }
        });
        handle
    }

    /// Whether the last report found the database unable to store it. That is forgotten after a
    /// while, since a load balancer that heeds it sends no report that could clear it.
    pub fn is_failing(&self) -> bool {
        now() - self.1.last_outage.load(Ordering::Relaxed) < OUTAGE_MILLISECONDS
    }

    /// Returns once the report is durable, with whether it was new.
    pub async fn submit(&self, report: Verified) -> Result<bool, Problem> {
        let (reply, answer) = oneshot::channel();
        self.0.send((report, reply)).await.map_err(Problem::internal)?;
        answer.await.map_err(Problem::internal)?
    }
}

struct Writer {
    store: Store,
    commits: Counter,
    /// Zero once a commit has succeeded since.
    last_outage: AtomicI64,
}

enum Failure {
    /// No report could be stored now.
    Unreachable(Problem),
    Write(Problem),
}

impl Writer {
    async fn answer(self: Arc<Self>, reports: Vec<Verified>, replies: Vec<Reply>) {
        let answers: Vec<_> = match self.commit(&reports).await {
            Ok(fresh) => fresh.into_iter().map(Ok).collect(),
            Err(Failure::Write(_)) if reports.len() > 1 => self.commit_singly(&reports).await,
            Err(Failure::Write(problem) | Failure::Unreachable(problem)) => {
                vec![Err(problem); reports.len()]
            }
        };
        for (reply, answer) in replies.into_iter().zip(answers) {
            let _ = reply.send(answer);
        }
    }

    /// Keeps one report's failure from the others.
    async fn commit_singly(&self, reports: &[Verified]) -> Vec<Result<bool, Problem>> {
        let mut answers = Vec::new();
        for report in reports {
            match self.commit(std::slice::from_ref(report)).await {
                Ok(fresh) => answers.push(Ok(fresh[0])),
                Err(Failure::Write(problem)) => answers.push(Err(problem)),
                Err(Failure::Unreachable(problem)) => {
                    answers.resize(reports.len(), Err(problem));
                    break;
                }
            }
        }
        answers
    }

    async fn commit(&self, reports: &[Verified]) -> Result<Vec<bool>, Failure> {
        let outage = |error: sqlx::Error| {
            self.last_outage.store(now(), Ordering::Relaxed);
            Failure::Unreachable(error.into())
        };
        // An agent goes on to its other reports after a 500, and waits after a 503.
        let failure = |error| match is_outage(&error) {
            true => outage(error),
            false => Failure::Write(Problem::internal(error)),
        };
        let fresh =
            write(self.store.write().await.map_err(outage)?, reports).await.map_err(failure)?;
        self.last_outage.store(0, Ordering::Relaxed);
        self.commits.inc();
        Ok(fresh)
    }
}

async fn write(mut transaction: Transaction, reports: &[Verified]) -> sqlx::Result<Vec<bool>> {
    let (connection, now) = (&mut *transaction, now());
    let mut seen = HashSet::new();
    let firsts = reports.iter().filter(|report| seen.insert((&report.machine, &report.id)));
    let ids =
        firsts.map(|report| row![&report.machine, &report.id, &report.driver_id, now]).collect();
    let insert = "INSERT INTO reports (machine, id, driver_id, received) VALUES {rows}
                  ON CONFLICT DO NOTHING RETURNING machine, id";
    let inserted = rows::fetch::<(String, String)>(connection, insert, ids).await?;
    let mut inserted: HashSet<_> = inserted.iter().map(|(machine, id)| (machine, id)).collect();
    let is_fresh: Vec<_> =
        reports.iter().map(|at| inserted.remove(&(&at.machine, &at.id))).collect();
    let fresh: Vec<_> =
        reports.iter().zip(&is_fresh).filter_map(|(at, is)| is.then_some(at)).collect();

    counts::write(connection, &fresh, now).await?;
    let mut changes = states::Changes::default();
    for report in fresh {
        verdicts::write_retests(connection, report, now, &mut changes).await?;
        for example in &report.examples {
            examples::write(connection, report, example, now).await?;
            changes.add_failures(&example.finding.signature, report, example.finding.count);
        }
    }
    states::derive(connection, changes, now).await?;
    transaction.commit().await?;
    Ok(is_fresh)
}
