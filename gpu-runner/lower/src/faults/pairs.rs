//! Whether grouping keeps two faults of one subject apart.

use std::collections::BTreeSet;
use std::convert::Infallible;

use arbitrary::Unstructured;
use limbwise_fuzz::{
    Answer, Blame, Campaign, Cause, Description, Generator, Identity, Job, Layer, Source, Subject,
    SubjectError, Variant, Verdict, replay,
};
use limbwise_interp::{Op, Program};

use super::Fault;
use super::table::FAULTS;
use crate::{Kernel, Shrunk, Simulator};

/// The simulator with some faults, which reduces shaders as an adapter does.
#[derive(Clone)]
struct Faulty(Vec<Fault>, Simulator);

impl Faulty {
    fn plant(&self, job: Job<'_>, right: &Kernel) -> Kernel {
        self.0
            .iter()
            .fold(right.clone(), |kernel, fault| fault.plant(job, &kernel).unwrap_or(kernel))
    }
}

impl Subject for Faulty {
    fn identity(&self) -> Identity {
        self.1.identity()
    }

    fn description(&self) -> Description {
        self.1.description()
    }

    fn pick_variant(&self, program: &Program, choices: &mut Unstructured<'_>) -> Variant {
        self.1.pick_variant(program, choices)
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let results =
            Kernel::of_job(job).and_then(|right| self.plant(job, &right).simulate(job.inputs));
        Ok(results.map_or_else(|error| Answer::Skipped(error.to_string()), Answer::Results))
    }

    fn explain(&mut self, job: Job<'_>, _: &Answer) -> Result<Blame, SubjectError> {
        let fails = |it: &Shrunk| {
            Ok::<_, Infallible>(
                self.plant(job, &it.kernel)
                    .simulate(&it.inputs)
                    .is_ok_and(|actual| it.is_wrong(&actual)),
            )
        };
        let Ok(shrunk) = Kernel::of_job(job).unwrap().shrink(job.inputs, fails);
        let mut blame = Blame::new(Layer::Driver, Vec::new());
        blame.cause = shrunk
            .and_then(|it| it.outline())
            .map(|outline| Cause::exact(&outline, "the same reduced shader"));
        Ok(blame)
    }
}

/// For each of the two faults, the groups with a finding that needs only that fault.
fn groups(pair: [Fault; 2], seed: u64) -> [BTreeSet<String>; 2] {
    let mut groups = [BTreeSet::new(), BTreeSet::new()];
    // Each is sought under its own ops and axes, so that nearly every pair is met.
    for sought in pair {
        let ops =
            sought.ops.iter().copied().chain((sought.axes == "spare=lazy").then_some(Op::Sub));
        let generator =
            Generator::new(&"32,33,64,96,129".parse().unwrap(), &ops.collect()).unwrap();
        let subject = Faulty(pair.into(), Simulator::new(sought.axes.parse().unwrap()));
        let campaign = Campaign::new(Source::Generated(generator)).programs(16).seed(seed);
        for finding in campaign
            .subject(subject.identity(), move || Ok(Box::new(subject.clone())))
            .run(|_| {})
            .unwrap()
            .findings
        {
            let fails = pair.map(|fault| {
                let verdicts = replay(
                    &finding.case,
                    &mut Faulty(vec![fault], Simulator::default()),
                    &finding.variant,
                )
                .unwrap();
                verdicts.iter().any(|verdict| matches!(verdict, Verdict::Failed(_)))
            });
            if fails[0] != fails[1] {
                groups[usize::from(fails[1])].insert(finding.group);
            }
        }
    }
    groups
}

#[test]
fn exhaustive_two_faults_are_seldom_put_in_one_group() {
    let (mut rng, mut pairs, mut merged) = (fastrand::Rng::with_seed(1), 0, Vec::new());
    while pairs < 100 {
        let chosen = rng.choose_multiple(FAULTS.iter().copied(), 2);
        let [one, other] = groups([chosen[0], chosen[1]], rng.u64(..));
        pairs += usize::from(!one.is_empty() && !other.is_empty());
        merged.extend((!one.is_disjoint(&other)).then(|| [chosen[0].name, chosen[1].name]));
    }
    println!("merged: {merged:?}");
    assert!(merged.len() <= 2, "{merged:#?}");
}
