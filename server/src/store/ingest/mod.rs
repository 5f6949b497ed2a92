//! Stores verified reports. Those that arrive during one commit share the next.

mod counts;
mod examples;
mod verdicts;

use std::collections::HashSet;
use std::sync::Arc;

use limbwise_verify::Verified;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{mpsc, oneshot};

use super::rows::{self, row};
use super::{Store, Transaction, now, states};
use crate::Problem;

const MAX_BATCH: usize = 256;

/// Whether the report was new.
type Reply = oneshot::Sender<Result<bool, Problem>>;

/// A handle to this server's one writer of reports.
#[derive(Clone)]
pub(crate) struct Ingest(mpsc::Sender<(Verified, Reply)>);

impl Ingest {
    /// Starts the writer, which ends with the last clone.
    pub fn start(store: Store, commits: Counter) -> Self {
        let (sender, mut receiver) = mpsc::channel(MAX_BATCH);
        let writer = Arc::new(Writer { store, commits });
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while receiver.recv_many(&mut batch, MAX_BATCH).await > 0 {
                let (reports, replies) = batch.drain(..).unzip();
                // A task of its own, so that a panic costs one batch and not the server.
                let _ = tokio::spawn(Arc::clone(&writer).answer(reports, replies)).await;
            }
        });
        Self(sender)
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
}

enum Failure {
    /// No transaction could begin, which is no report's fault.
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
        let transaction =
            self.store.write().await.map_err(|error| Failure::Unreachable(error.into()))?;
        let fresh =
            write(transaction, reports).await.map_err(|error| Failure::Write(error.into()))?;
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
