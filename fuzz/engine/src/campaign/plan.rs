//! The sequence of a campaign's jobs. Each depends on the seed, its own number and, for a compiler, its guide.

use std::ptr;
use std::sync::Arc;

use arbitrary::Unstructured;
use fastrand::Rng;
use limbwise_interp::Program;
use sha2::{Digest, Sha256};

use super::feedback::{Guide, round_size};
use super::{Inputs, Source, Task, sweep};
use crate::generate::{Menu, Weights, is_worth_running, random_bytes};
use crate::operands::every_input;
use crate::trial::{NOTHING_DEFINED, SHORT};
use crate::tuning::{TUNING, weighted};
use crate::{Description, Generator, Subject, Variant, cost, generate_inputs};

const NOTHING_GENERATED: &str = "no program with a defined result could be generated";
/// How many programs of a class are generated to learn its mean cost.
const COST_SAMPLES: u64 = 200;
/// How often a generated program without any defined result is replaced.
const ATTEMPTS: usize = 64;
const MANY_PROGRAMS: usize = 256;
/// For a short program whose rewrite is read back, since one that has changed is then tried on more.
const READ_BACK_ROWS: Rows = Rows { all_up_to: 64, otherwise: 24 };
/// For a short program that is compiled and run once, which costs far more than its rows.
const COMPILED_ROWS: Rows = Rows { all_up_to: 1024, otherwise: 96 };
/// One job in so many is not steered around what fails, since a second bug may be in the same op.
const UNSTEERED: u64 = 8;

struct Rows {
    all_up_to: usize,
    otherwise: usize,
}

pub(super) struct Plan<'a> {
    pub source: &'a Source,
    pub seed: u64,
    pub inputs: Option<&'a Inputs>,
    /// For each menu of the generator, a weight that gives its class its share of the cost.
    pub weights: Vec<u64>,
    pub short: Option<Weights>,
}

/// What a job will be. It is cheap to compute, unlike the job itself.
pub(super) struct JobPlan {
    pub number: u64,
    /// How many programs the job holds. Lowering it drops the last of them.
    pub programs: usize,
    /// The position of the menu, of the given program or of the sweep's job.
    pub choice: usize,
    pub guide: Option<Arc<Guide>>,
    rng: Rng,
}

impl<'a> Plan<'a> {
    pub fn new(source: &'a Source, seed: u64) -> Self {
        let weight = |menu: &Menu| (u64::from(menu.class.share) << 32) / mean_job_cost(menu);
        let weights = match source {
            Source::Generated(generator) => generator.menus.iter().map(weight).collect(),
            Source::Programs(_) | Source::Sweep(_) => Vec::new(),
        };
        let short = if let Source::Generated(it) = source {
            Some(Weights::for_shaders(&it.menus[0]))
        } else {
            None
        };
        Self { source, seed, inputs: None, weights, short }
    }

    pub fn job(&self, place: u64) -> JobPlan {
        let number =
            if let Source::Sweep(sweep) = self.source { sweep.number(place) } else { place };
        let mut rng = self.rng("job", number);
        let (choice, programs) = match self.source {
            Source::Programs(programs) => ((number % programs.len() as u64) as usize, 1),
            Source::Sweep(sweep) => (place as usize, sweep.jobs[place as usize].len()),
            Source::Generated(generator) if generator.is_for_compilers() => (0, 1),
            Source::Generated(generator) => {
                let choice = self.pick_menu(&mut rng);
                (choice, members(&generator.menus[choice], &mut rng))
            }
        };
        JobPlan { number, programs, choice, guide: None, rng }
    }

    /// The generator, if its jobs depend on earlier answers.
    pub fn guided(&self) -> Option<&Generator> {
        let Source::Generated(generator) = self.source else { return None };
        generator.is_for_compilers().then_some(generator)
    }

    /// Whether the jobs are thousands of small ones, for a subject whose every variant takes a process.
    fn is_bulk(&self, subject: &Description) -> bool {
        self.guided().is_some()
            || subject.is_read_back
                && matches!(self.source, Source::Programs(all) if all.len() >= MANY_PROGRAMS)
    }

    /// How many jobs, from this one on, to hand to a subject that asks for `usual` at a time.
    pub fn batch_size(
        &self,
        first: u64,
        subject: &Description,
        usual: usize,
        threads: usize,
    ) -> usize {
        match usual > 1 && self.is_bulk(subject) {
            true => (round_size(first) as usize / threads).clamp(1, 64 * usual),
            false => usual,
        }
    }

    /// The job as this subject gets it, or the reason why it has nothing to compare.
    pub fn task_for(
        &self,
        job: &JobPlan,
        subject: &dyn Subject,
        about: &Description,
        pins: &Variant,
    ) -> Result<(Task, Variant), String> {
        let pick = |program: &Program, choices: &[u8]| {
            about.axes.over(pins, &subject.pick_variant(program, &mut Unstructured::new(choices)))
        };
        let rng = &mut job.rng.clone();
        // Neighbours make the same choices, so that a batch has few variants.
        let neighbours =
            if self.is_bulk(about) { (round_size(job.number) / 64).max(16) } else { 1 };
        let shared = &mut self.rng("variant", job.number - job.number % neighbours);
        let (Some(generator), Some(guide)) = (self.guided(), &job.guide) else {
            let (task, seed) = (self.task(job, self.is_bulk(about))?, rng.u64(..));
            // With no choices, a given program is reshaped only if the pins ask for that.
            let Some((program, variant)) =
                subject.reshape(&task.program, pins, &mut Unstructured::new(&[]), seed)
            else {
                let variant = pick(&task.program, &random_bytes(shared));
                return Ok((task, variant));
            };
            let origin = Some(Box::new((task.program, seed)));
            return Ok((
                Task { origin, ..with_inputs(program, rng).ok_or(NOTHING_DEFINED)? },
                variant,
            ));
        };
        let mut choices = shared.u128(..).to_le_bytes();
        let attempt = |attempt: usize| {
            if attempt % 8 == 7 {
                shared.fill(&mut choices);
            }
            let (plain, seed) = (generator.short_program(&guide.corpus, rng)?, rng.u64(..));
            let is_short = plain.instructions().len() <= SHORT;
            let reshaped = is_short
                .then(|| subject.reshape(&plain, pins, &mut Unstructured::new(&choices), seed));
            let (program, variant, origin) = match reshaped.flatten() {
                Some((program, variant)) => (program, variant, Some(Box::new((plain, seed)))),
                None => {
                    let variant = pick(&plain, &choices[1..]);
                    (plain, variant, None)
                }
            };
            let is_steered = attempt < ATTEMPTS / 2 && !job.number.is_multiple_of(UNSTEERED);
            if is_steered && guide.avoids(origin.as_ref().map_or(&program, |it| &it.0), &variant) {
                return None;
            }
            let task = match is_short {
                true if about.is_read_back => with_few_inputs(program, READ_BACK_ROWS, rng),
                true => with_few_inputs(program, COMPILED_ROWS, rng),
                false => with_inputs(program, rng),
            };
            Some((Task { origin, ..task? }, variant))
        };
        (0..ATTEMPTS).find_map(attempt).ok_or_else(|| NOTHING_GENERATED.to_owned())
    }

    fn task(&self, job: &JobPlan, is_bulk: bool) -> Result<Task, String> {
        let rng = &mut job.rng.clone();
        match self.source {
            Source::Programs(programs) => {
                let program = &programs[job.choice];
                let task = match self.inputs.and_then(|make| make(program, rng.u64(..))) {
                    Some(inputs) => Task::sifted(program.clone(), inputs),
                    // A first pass over many programs is quick, and later ones are thorough.
                    None if is_bulk
                        && job.number < programs.len() as u64
                        && program.instructions().len() <= SHORT =>
                    {
                        with_few_inputs(program.clone(), READ_BACK_ROWS, rng).or_else(|| {
                            let inputs =
                                generate_inputs(program, 4 * READ_BACK_ROWS.otherwise, rng.u64(..));
                            Task::single(program.clone(), inputs)
                        })
                    }
                    None => with_inputs(program.clone(), rng),
                };
                task.ok_or_else(|| {
                    format!("no input was found for which @{} has a defined result", program.name())
                })
            }
            Source::Generated(generator) => {
                let menu = &generator.menus[job.choice];
                let short = self.short.as_ref().filter(|_| ptr::eq(menu.class, &TUNING.tiny));
                pack((0..job.programs).map(|_| {
                    let short = short.filter(|_| TUNING.short_member.sample(rng));
                    let program = short.and_then(|short| {
                        (0..ATTEMPTS)
                            .find_map(|_| short.program(rng).filter(|it| is_worth_running(it, rng)))
                    });
                    program.and_then(|it| with_inputs(it, rng)).or_else(|| member(menu, rng))
                }))
            }
            Source::Sweep(sweep) => {
                let cells = &sweep.jobs[job.choice][..job.programs];
                pack(cells.iter().map(|(op, width)| with_inputs(sweep::program(*op, *width), rng)))
            }
        }
    }

    /// Hashed, so that the jobs of neighbouring seeds have nothing in common.
    fn rng(&self, purpose: &str, number: u64) -> Rng {
        let hash = Sha256::digest(format!("{purpose} {} {number}", self.seed));
        Rng::with_seed(hash[..8].iter().fold(0, |seed, byte| seed << 8 | u64::from(*byte)))
    }

    fn pick_menu(&self, rng: &mut Rng) -> usize {
        let drawn = rng.u64(..self.weights.iter().sum::<u64>());
        let menus = self.weights.iter().copied().enumerate();
        weighted(menus, drawn).expect("the number is below the sum of the weights")
    }
}

fn pack(members: impl Iterator<Item = Option<Task>>) -> Result<Task, String> {
    let members: Option<_> = members.collect();
    Ok(Task::pack(members.ok_or(NOTHING_GENERATED)?))
}

fn members(menu: &Menu, rng: &mut Rng) -> usize {
    let (fewest, most) = (*TUNING.pack.start() as u32, *TUNING.pack.end() as u32);
    if ptr::eq(menu.class, &TUNING.tiny) { rng.u32(fewest..=most) as usize } else { 1 }
}

fn mean_job_cost(menu: &Menu) -> u64 {
    let rng = &mut Rng::with_seed(0);
    let (mut cost, mut programs) = (0, 0);
    for _ in 0..COST_SAMPLES {
        cost += cost::of_program(&program(menu, rng));
        programs += members(menu, rng) as u64;
    }
    TUNING.job_overhead + cost * programs / (COST_SAMPLES * COST_SAMPLES)
}

fn member(menu: &Menu, rng: &mut Rng) -> Option<Task> {
    (0..ATTEMPTS).find_map(|_| with_inputs(program(menu, rng), rng))
}

fn program(menu: &Menu, rng: &mut Rng) -> Program {
    menu.program(&mut Unstructured::new(&random_bytes(rng)))
}

fn with_inputs(program: Program, rng: &mut Rng) -> Option<Task> {
    let affordable = TUNING.row_budget / cost::of_program(&program).max(1);
    let rows = (affordable as usize).clamp(*TUNING.rows.start(), *TUNING.rows.end());
    let inputs = generate_inputs(&program, rows, rng.u64(..));
    Task::single(program, inputs)
}

fn with_few_inputs(program: Program, rows: Rows, rng: &mut Rng) -> Option<Task> {
    let inputs = every_input(&program, rows.all_up_to)
        .unwrap_or_else(|| generate_inputs(&program, rows.otherwise, rng.u64(..)));
    Task::sifted(program, inputs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_gets_its_share_of_the_estimated_cost() {
        let generator = Generator::default();
        let source = Source::Generated(generator.clone());
        let plan = Plan::new(&source, 1);
        let mut costs = [0; 3];
        for number in 0..3000 {
            let JobPlan { programs, choice, mut rng, .. } = plan.job(number);
            let programs = (0..programs).map(|_| program(&generator.menus[choice], &mut rng));
            costs[choice] += TUNING.job_overhead;
            costs[choice] += programs.map(|program| cost::of_program(&program)).sum::<u64>();
        }
        for (menu, cost) in generator.menus.iter().zip(costs) {
            let percent = cost * 100 / costs.iter().sum::<u64>();
            assert!(percent.abs_diff(menu.class.share.into()) <= 6, "{costs:?}");
        }
    }

    #[test]
    fn compiled_code_is_run_on_every_input_of_a_small_program() {
        let generator = Generator::new(&"5".parse().unwrap(), &"add,mul".parse().unwrap());
        let source = Source::Generated(generator.unwrap().for_compilers());
        let (plan, subject) = (Plan::new(&source, 1), crate::Interpreter);
        let task = |number| {
            let job = JobPlan { guide: Some(Arc::default()), ..plan.job(number) };
            plan.task_for(&job, &subject, &subject.description(), &Variant::default()).unwrap().0
        };
        let binary = (0..100).map(task).filter(|it| it.program.parameters().len() == 2);
        let rows = Vec::from_iter(binary.map(|it| it.inputs.rows()));
        assert!(rows.iter().filter(|it| **it == 1024).count() > 5, "{rows:?}");
    }

    #[test]
    fn a_pack_gives_what_its_members_give_alone() {
        let (menu, rng) = (&Generator::default().menus[0], &mut Rng::with_seed(1));
        let members: Vec<_> = (0..40).map(|_| member(menu, rng).unwrap()).collect();
        let pack = Task::pack(members);
        assert_eq!((pack.members.len(), pack.inputs.rows()), (40, *TUNING.rows.end()));
        for row in 0..pack.inputs.rows() {
            let packed = pack.expected.row(row);
            for (member, columns) in pack.programs() {
                let alone = member.expected.row(row % member.inputs.rows());
                assert_eq!(packed[columns], alone);
            }
        }
    }
}
