use std::iter;
use std::mem::take;

use super::*;
use crate::dispatch::Code;

type Output = Result<Vec<u8>, Fault>;

/// A device that gives these outputs in turn.
struct Scripted(std::vec::IntoIter<Output>);

impl Link for Scripted {
    fn run(&mut self, _: &Dispatch, _: Duration) -> Result<crate::dispatch::Output, Fault> {
        let bytes = self.0.next().expect("the script is long enough")?;
        Ok(crate::dispatch::Output { bytes, time: Duration::ZERO })
    }
}

/// An adapter that can be opened once for each script.
fn adapter(scripts: impl IntoIterator<Item = Vec<Output>>) -> Supervisor {
    let mut scripts = Vec::from_iter(scripts).into_iter();
    let open = move || match scripts.next() {
        Some(script) => Ok(Box::new(Scripted(script.into_iter())) as Box<dyn Link>),
        None => Err(Fault::Crash("gone".into())),
    };
    Supervisor::new(Box::new(open), None, Arc::default(), None)
}

fn healthy() -> Output {
    Ok(known_good::expected())
}

fn run(supervisor: &mut Supervisor) -> Output {
    let code = Code::Wgsl(String::new());
    supervisor.run(&Dispatch::new(code, vec![0], vec![0xa5], 1), Cost { size: 10, steps: Some(10) })
}

fn faults() -> [Fault; 3] {
    [Fault::Crash("died".into()), Fault::Hang("late".into()), Fault::Exhausted("full".into())]
}

#[test]
fn a_fault_is_reported_and_the_next_shader_gets_a_new_device() {
    for fault in faults() {
        let mut first = vec![healthy(), Err(fault.clone())];
        // Only what fails twice is a hang.
        let second = if matches!(fault, Fault::Hang(_)) { first.clone() } else { take(&mut first) };
        let scripts = [first, second, vec![healthy(), Ok(vec![1])]];
        let mut gpu = adapter(scripts.into_iter().filter(|script| !script.is_empty()));
        assert_eq!(run(&mut gpu), Err(fault));
        assert_eq!(run(&mut gpu), Ok(vec![1]));
    }
}

#[test]
fn what_may_come_from_outside_is_run_again() {
    let (killed, lost) = (Fault::Disturbed("killed".into()), Fault::Lost("reset".into()));
    for once in
        [Err(killed.clone()), Err(lost.clone()), Err(Fault::Hang("slept".into())), Ok(vec![0xa5])]
    {
        let restart_is_killed = vec![Err(killed.clone())];
        let mut gpu =
            adapter([vec![healthy(), once], restart_is_killed, vec![healthy(), Ok(vec![1])]]);
        assert_eq!(run(&mut gpu), Ok(vec![1]));
    }
    let always = |output: Output| run(&mut adapter(vec![vec![healthy(), output]; TRIES]));
    assert!(matches!(always(Err(killed)), Err(Fault::Exhausted(_))));
    assert_eq!(always(Err(lost)), Err(Fault::Crash("the device was lost: reset".into())));
}

#[test]
fn an_output_that_is_never_written_is_a_crash_unless_it_equals_the_pattern() {
    let unwritten = || vec![healthy(), Ok(vec![0xa5])];
    let with_inverse =
        |byte| run(&mut adapter([unwritten(), unwritten(), vec![healthy(), Ok(vec![byte])]]));
    assert!(
        matches!(with_inverse(0x5a), Err(Fault::Crash(why)) if why.contains("without writing"))
    );
    assert_eq!(with_inverse(0xa5), Ok(vec![0xa5]));
}

#[test]
fn a_broken_adapter_is_unusable() {
    let wrong = || Ok(vec![0xa5]);
    let mut symptoms = faults().map(|fault| vec![healthy(), Err(fault)]).to_vec();
    symptoms.push(vec![healthy(), Err(Fault::Rejected("no".into())), wrong()]);
    symptoms.push(vec![healthy(), wrong(), wrong()]);
    symptoms.push(vec![wrong()]);
    for script in symptoms {
        for mut gpu in [adapter([script.clone()]), adapter([script.clone(), vec![wrong()]])] {
            assert!(matches!(run(&mut gpu), Err(Fault::Unusable(_))), "{script:?}");
        }
    }
}

#[test]
fn a_refusal_by_a_healthy_device_keeps_the_device() {
    let refusal = Err(Fault::Rejected("no".into()));
    let mut gpu = adapter([vec![healthy(), refusal.clone(), healthy(), Ok(vec![1])]]);
    assert_eq!(run(&mut gpu), refusal);
    assert_eq!(run(&mut gpu), Ok(vec![1]));
}

#[test]
fn an_interruption_during_the_health_check_hides_the_crash() {
    let crash = Err(Fault::Crash("terminated".into()));
    let mut gpu = adapter([vec![healthy(), crash], vec![Err(Fault::Interrupted)]]);
    assert_eq!(run(&mut gpu), Err(Fault::Interrupted));
}

#[test]
fn a_device_is_replaced_after_many_shaders() {
    let outputs = iter::repeat_n(Ok(vec![1]), SHADERS_PER_DEVICE as usize);
    let mut gpu =
        adapter([iter::once(healthy()).chain(outputs).collect(), vec![healthy(), Ok(vec![2])]]);
    for _ in 0..SHADERS_PER_DEVICE {
        assert_eq!(run(&mut gpu), Ok(vec![1]));
    }
    assert_eq!(run(&mut gpu), Ok(vec![2]));
}

#[test]
fn deadlines_grow_with_size_and_slowness() {
    let deadline = |millis, size| {
        Supervisor { known_good_time: Duration::from_millis(millis), ..adapter([]) }.deadline(size)
    };
    assert_eq!(deadline(0, 0), SHORTEST_DEADLINE);
    assert!(deadline(10, 10_000) > deadline(10, 100) * 4);
    assert!(deadline(500, 100) > deadline(10, 100) * 2);
    assert_eq!(deadline(60_000, usize::MAX), SHORTEST_DEADLINE + LONGEST_DEADLINE);
}
