//! What passed and what fails on a driver, by op and width class.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use limbwise_interp::Op;
use limbwise_protocol::{WIDTH_CLASSES, width_class};
use serde::Serialize;
use sqlx::AnyPool;
use utoipa::ToSchema;

use super::statement::Statement;
use super::terms::{Kind, Layer, Marked, State};
use super::{Result, from_json};

#[derive(Default)]
pub(crate) struct Coverage {
    /// The programs that passed, by op and width class.
    passed: HashMap<String, HashMap<String, u64>>,
    /// The findings that fail here and are not invalid, by op and width class.
    faults: HashMap<(Op, &'static str), Vec<Fault>>,
    /// Their ids by number, with those that point at no op.
    findings: BTreeMap<usize, String>,
}

/// An open finding that fails on a driver.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fault {
    mark: Mark,
    /// Tells findings apart within one answer.
    number: usize,
}

/// The worst result for some ops at some widths. `tools` is a failure that is blamed on the
/// lowering or the translator and not on the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mark {
    Failing,
    Flaky,
    Tools,
    Clean,
    /// Nothing failed, but some of the ops or widths were never tested.
    Partial,
    Untested,
}

/// What is known of one op in one width class.
#[derive(Serialize, ToSchema)]
pub(crate) struct Cell {
    pub op: &'static str,
    pub widths: &'static str,
    pub state: Mark,
    /// The programs that passed.
    pub passed: u64,
    /// The findings that give it its state. Duplicates count, and invalid ones do not.
    pub findings: usize,
}

/// What is known of a block of cells.
pub(crate) struct Tally {
    pub mark: Mark,
    pub passed: u64,
    /// The findings that give it its mark.
    pub findings: usize,
    /// The cells in which something passed.
    pub tested: usize,
    pub cells: usize,
}

impl Coverage {
    pub fn tally(&self, ops: &[Op], classes: &[&'static str]) -> Tally {
        let (mut passed, mut tested, mut faults) = (0u64, 0, BTreeSet::<Fault>::new());
        for op in ops {
            let by_class = self.passed.get(op.name());
            for class in classes {
                let count = by_class.and_then(|counts| counts.get(*class)).copied().unwrap_or(0);
                passed = passed.saturating_add(count);
                tested += usize::from(count > 0);
                faults.extend(self.faults.get(&(*op, *class)).into_iter().flatten());
            }
        }
        let cells = ops.len() * classes.len();
        let mark = match faults.first() {
            Some(worst) => worst.mark,
            None if tested == 0 => Mark::Untested,
            None if tested < cells => Mark::Partial,
            None => Mark::Clean,
        };
        let findings = faults.iter().filter(|fault| fault.mark == mark).count();
        Tally { mark, passed, findings, tested, cells }
    }

    /// How many findings fail here.
    pub fn findings(&self) -> usize {
        self.findings.len()
    }

    /// The ids of the findings that [`tally`](Self::tally) counts under this mark. With no `cells`, those anywhere.
    pub(super) fn marking(
        &self,
        marked: Marked,
        cells: Option<(&[Op], &[&str])>,
    ) -> BTreeSet<&str> {
        let mark = match marked {
            Marked::Any if cells.is_none() => {
                return self.findings.values().map(String::as_str).collect();
            }
            Marked::Any => None,
            Marked::Failing => Some(Mark::Failing),
            Marked::Flaky => Some(Mark::Flaky),
            Marked::Tools => Some(Mark::Tools),
        };
        let inside = self.faults.iter().filter(|((op, class), _)| {
            cells.is_none_or(|(ops, classes)| ops.contains(op) && classes.contains(class))
        });
        let faults = inside
            .flat_map(|(_, faults)| faults)
            .filter(|fault| mark.is_none_or(|mark| fault.mark == mark));
        faults.map(|fault| &*self.findings[&fault.number]).collect()
    }

    fn add(&mut self, failure: &OpenFailure, state: State) {
        let mark = match state {
            _ if failure.layer.is_tool() => Mark::Tools,
            State::Flaky => Mark::Flaky,
            _ => Mark::Failing,
        };
        for cell in &failure.cells {
            self.faults.entry(*cell).or_default().push(Fault { mark, number: failure.number });
        }
    }

    /// The cells that are not untested.
    pub(super) fn cells(&self) -> Vec<Cell> {
        let cell = |op: Op, widths| {
            let Tally { mark, passed, findings, .. } = self.tally(&[op], &[widths]);
            Cell { op: op.name(), widths, state: mark, passed, findings }
        };
        let cells = Op::ALL.iter().flat_map(|op| classes().map(|class| cell(*op, class)));
        cells.filter(|cell| cell.state != Mark::Untested).collect()
    }
}

pub(crate) fn classes() -> [&'static str; WIDTH_CLASSES.len()] {
    WIDTH_CLASSES.map(|(name, _)| name)
}

/// The ops of each family, under its name.
pub(crate) fn families() -> Vec<(String, Vec<Op>)> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    Op::ALL.iter().for_each(|op| families.entry(op.family()).or_default().push(*op));
    families.into_iter().map(|(family, ops)| (format!("{family:?}"), ops)).collect()
}

/// The cells that an open finding, or one of its examples, marks in a driver's coverage.
struct OpenFailure {
    /// The finding's.
    number: usize,
    layer: Layer,
    cells: BTreeSet<(Op, &'static str)>,
}

/// One for each of these drivers, in their order.
pub(crate) async fn of(pool: &AnyPool, drivers: &[&str]) -> Result<Vec<Coverage>> {
    let mut all = HashMap::<String, Coverage>::new();
    let mut passed = Statement::new("SELECT driver_id, cells FROM coverage WHERE driver_id IN ");
    passed.list(drivers.iter().copied());
    for (driver, cells) in passed.fetch::<(String, String)>(pool).await? {
        all.entry(driver).or_default().passed = from_json(&cells)?;
    }

    // Joined into one text for each driver, since a row apiece costs more than the search.
    let mut bad =
        Statement::new("SELECT driver_id, state, string_agg(finding_id, ' ') FROM states");
    bad.sql(" WHERE driver_id IN ").list(drivers.iter().copied());
    bad.sql(" AND state IN ").list(State::BAD.iter().map(|state| state.name()));
    bad.sql(" GROUP BY driver_id, state");
    let bad: Vec<(String, String, String)> = bad.fetch(pool).await?;
    let mut failed = Statement::new("SELECT driver_id, string_agg(example_id, ' ') FROM verdicts");
    failed.sql(" WHERE driver_id IN ").list(drivers.iter().copied());
    failed.sql(" AND verdict IN ('failing', 'flaky') GROUP BY driver_id");
    let failed: HashMap<String, String> = failed.fetch(pool).await?.into_iter().collect();
    let [by_finding, by_example] = open_failures(pool).await?;
    for (driver, state, findings) in bad {
        let mut examples = HashMap::<_, Vec<_>>::new();
        let ids = failed.get(&driver).into_iter().flat_map(|ids| ids.split(' '));
        for example in ids.filter_map(|id| by_example.get(id)) {
            examples.entry(example.number).or_default().push(example);
        }
        let (coverage, state) = (all.entry(driver).or_default(), State::try_from(state)?);
        for (id, finding) in findings.split(' ').filter_map(|id| by_finding.get_key_value(id)) {
            coverage.findings.insert(finding.number, id.clone());
            // The finding's own ops are used where the examples that failed here have been dropped.
            for failure in examples.remove(&finding.number).unwrap_or_else(|| vec![finding]) {
                coverage.add(failure, state);
            }
        }
    }
    Ok(drivers.iter().map(|id| all.remove(*id).unwrap_or_default()).collect())
}

/// Those of findings and those of examples, by id. A duplicate is a real failure, so only invalid
/// findings are left out.
async fn open_failures(pool: &AnyPool) -> Result<[HashMap<String, OpenFailure>; 2]> {
    let sql = "SELECT f.id, f.kind, f.layer, f.ops, e.id, e.layer, e.ops
        FROM findings f JOIN examples e ON e.finding_id = f.id WHERE triage <> 'invalid'";
    type Row = (String, String, String, String, String, String, String);
    let (mut findings, mut examples) = (HashMap::new(), HashMap::new());
    for (id, kind, layer, ops, example, own_layer, own_ops) in
        sqlx::query_as::<_, Row>(sql).fetch_all(pool).await?
    {
        // A failure that does not repeat cannot be reduced, so its ops say nothing of its cause.
        let is_reduced = Kind::try_from(kind)? != Kind::Flaky;
        let cells = |ops: &str| -> Result<_> {
            let ops: Vec<(String, u32)> = if is_reduced { from_json(ops)? } else { Vec::new() };
            let cell = |(op, bits): &(String, u32)| Some((op.parse().ok()?, width_class(*bits)));
            Ok(ops.iter().filter_map(cell).collect())
        };
        let finding =
            OpenFailure { number: findings.len(), layer: layer.try_into()?, cells: cells(&ops)? };
        let &mut OpenFailure { number, layer, .. } = findings.entry(id).or_insert(finding);
        let layer =
            Some(own_layer.try_into()?).filter(|own| *own != Layer::Unknown).unwrap_or(layer);
        examples.insert(example, OpenFailure { number, layer, cells: cells(&own_ops)? });
    }
    Ok([findings, examples])
}
