//! The step from a job that failed to a finding.

use limbwise_interp::{Case, ValueId};

use super::signature::signature;
use crate::campaign::Task;
use crate::compare::outputs;
use crate::operands::defined;
use crate::{Attachment, Finding, Job, Kind, Layer, Results, Subject, Symptom, Variant, WrongRow};

/// How many rows a case keeps, where it is known which ones matter.
const KEPT_ROWS: usize = 4;

/// How a job failed.
pub(crate) enum Fault {
    /// These results differ at these rows and columns, of which there is at least one.
    Wrong(Results, Vec<(usize, usize)>),
    NoResults(Kind, String),
}

/// Makes the finding for a task that failed, and the files that go with it.
pub(crate) fn triage(
    subject: &mut dyn Subject,
    task: &Task,
    variant: &Variant,
    fault: Fault,
) -> (Finding, Vec<Attachment>) {
    let (kind, results, rows, symptom) = match fault {
        Fault::Wrong(actual, wrong) => {
            let (results, rows) = first_wrong_member(task, &wrong);
            let shown = rows.iter().map(|row| wrong_row(task, &actual, &wrong, *row)).collect();
            (Kind::Mismatch, results, rows, Symptom::WrongRows(shown))
        }
        Fault::NoResults(kind, message) => {
            (kind, task.program.results(), suspect_rows(task, kind), Symptom::Message(message))
        }
    };
    let inputs = task.inputs.select(rows.iter().copied());
    let attachments = subject.attachments(Job { program: &task.program, inputs: &inputs, variant });
    let finding = Finding {
        signature: signature(kind, &task.program, results),
        kind,
        layer: Layer::Unknown,
        count: 1,
        subject: subject.identity(),
        case: case(task, variant, &rows),
        variant: variant.clone(),
        symptom,
        folder: None,
    };
    (finding, attachments)
}

/// The results of the first member that is wrong, and a few rows where it is. The case keeps the
/// whole pack all the same, since the fault may need the member's neighbours.
fn first_wrong_member<'a>(task: &'a Task, wrong: &[(usize, usize)]) -> (&'a [ValueId], Vec<usize>) {
    let first = wrong.iter().map(|(_, column)| column).min().expect("a result is wrong");
    let member = task.members.iter().find(|member| member.contains(first));
    let member = member.expect("every result belongs to a member");
    let own = wrong.iter().filter(|(_, column)| member.contains(column));
    let mut rows: Vec<_> = own.map(|(row, _)| *row).collect();
    rows.dedup();
    rows.truncate(KEPT_ROWS);
    (&task.program.results()[member.clone()], rows)
}

/// A program is refused whatever its inputs are, but any one row may be what crashes or hangs.
fn suspect_rows(task: &Task, kind: Kind) -> Vec<usize> {
    let rows = (0..task.inputs.rows()).filter(|row| defined(&task.expected, *row) > 0);
    let refused = matches!(kind, Kind::Rejected | Kind::Malformed);
    rows.take(if refused { KEPT_ROWS } else { usize::MAX }).collect()
}

fn wrong_row(task: &Task, actual: &Results, wrong: &[(usize, usize)], row: usize) -> WrongRow {
    WrongRow {
        arguments: task.inputs.row(row),
        expected: task.expected.row(row),
        actual: outputs(actual, row),
        wrong: wrong.iter().filter(|at| at.0 == row).map(|(_, column)| *column).collect(),
    }
}

fn case(task: &Task, variant: &Variant, rows: &[usize]) -> Case {
    let mut case = Case::new(task.program.clone());
    if !variant.is_empty() {
        case.set_lowering(&variant.to_string());
    }
    for row in rows {
        case.add_run(task.program.name(), task.inputs.row(*row), task.expected.row(*row))
            .expect("a task's rows have its program's types");
    }
    case
}
