//! Every op at each of some widths, as a fixed list of jobs.

use limbwise_interp::{Builder, Flags, Op, Program, Width};

use crate::{Ops, cost};

/// Cheap programs share a job until it has this estimated cost or this many of them.
const JOB_COST: u64 = 120;
const JOB_PROGRAMS: usize = 12;

/// A source of one program for each op at each width at which it exists.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub(super) jobs: Vec<Vec<(Op, Width)>>,
    /// The first job's number in the whole sweep, and the step to the next.
    numbering: (u64, u64),
}

impl Sweep {
    /// The boundary widths, and 48, without which no width from 33 to 63 has `bswap`.
    #[doc(hidden)]
    pub fn usual_widths() -> Vec<Width> {
        let mut widths = Vec::from_iter(Width::boundaries().chain(Width::new(48)));
        widths.sort();
        widths
    }

    /// Sweeps these ops over these widths.
    pub fn new(widths: Vec<Width>, ops: &Ops) -> Self {
        let mut jobs: Vec<Vec<_>> = Vec::new();
        let mut spent = 0;
        let cells = widths.into_iter().flat_map(|width| ops.0.iter().map(move |op| (*op, width)));
        for (op, width) in cells.filter(|(op, width)| !targets(*op, *width).is_empty()) {
            let cost = cost::of_program(&program(op, width));
            match jobs.last_mut() {
                Some(job) if job.len() < JOB_PROGRAMS && spent + cost <= JOB_COST => {
                    job.push((op, width))
                }
                _ => {
                    jobs.push(vec![(op, width)]);
                    spent = 0;
                }
            }
            spent += cost;
        }
        Self { jobs, numbering: (0, 1) }
    }

    /// Part `index` of `count`, counting from 0. The parts have no job in common, and each job is
    /// just as in the whole sweep.
    ///
    /// # Panics
    /// If `count` is 0.
    pub fn shard(self, index: usize, count: usize) -> Self {
        let numbering = (self.number(index as u64), self.numbering.1 * count as u64);
        Self { jobs: self.jobs.into_iter().skip(index).step_by(count).collect(), numbering }
    }

    /// The number of programs that each subject gets.
    pub fn programs(&self) -> u64 {
        self.cells().count() as u64
    }

    /// Each op with each width at which it is run.
    pub fn cells(&self) -> impl Iterator<Item = (Op, Width)> {
        self.jobs.iter().flatten().copied()
    }

    /// A job's number in the whole sweep.
    pub(super) fn number(&self, job: u64) -> u64 {
        self.numbering.0 + job * self.numbering.1
    }
}

/// The op on parameters, with a result for each of its targets.
pub(super) fn program(op: Op, width: Width) -> Program {
    let mut builder = Builder::new("sweep");
    let operands: Vec<_> = op.operand_widths(width).map(|width| builder.parameter(width)).collect();
    let instruction =
        |target| builder.instruction(op, Flags::NONE, &operands, target).expect("it is accepted");
    let results: Vec<_> = targets(op, width).into_iter().flat_map(instruction).collect();
    builder.finish(&results).expect("the op exists at this width")
}

/// For a cast: one bit away, a limb away, and half or twice the width.
fn targets(op: Op, width: Width) -> Vec<Option<Width>> {
    let bits = width.bits();
    let near = [bits / 2, bits.saturating_sub(32), bits - 1, bits + 1, bits + 32, bits * 2];
    let mut targets: Vec<_> =
        near.into_iter().filter_map(|bits| Width::new(bits).ok()).map(Some).collect();
    targets.push(None);
    targets.sort();
    targets.dedup();
    targets.retain(|target| op.accepts(width, *target));
    targets
}
