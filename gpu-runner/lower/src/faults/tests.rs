use limbwise_fuzz::{Campaign, Generator, Source, Widths};

use super::detect::{Operands, blind_campaign, detect};
use super::table::FAULTS;
use super::{Fault, Site};
use crate::Simulator;

const PROGRAMS: u64 = 2000;

fn detect_blindly(seed: u64, operands: Operands) -> Vec<Option<u64>> {
    detect(FAULTS, blind_campaign(PROGRAMS, seed), Simulator::default(), operands)
}

fn missed(needed: &[Option<u64>]) -> Vec<&'static str> {
    let missed = FAULTS.iter().zip(needed).filter(|(_, programs)| programs.is_none());
    missed.map(|(fault, _)| fault.name).collect()
}

#[test]
fn the_faults_are_many_and_distinct() {
    assert!(FAULTS.len() >= 40);
    let effect = |fault: &Fault| (fault.ops, fault.axes, fault.site, fault.triggers, fault.change);
    for (position, fault) in FAULTS.iter().enumerate() {
        for earlier in &FAULTS[..position] {
            assert!(fault.name != earlier.name && effect(fault) != effect(earlier), "{fault:?}");
        }
    }
}

/// Whether a campaign that is told the fault's ops and axes gets a wrong value from it.
fn has_witness(fault: &Fault) -> bool {
    let widths: Widths = "32,33,64,96,129,288".parse().unwrap();
    let mut ops = fault.ops.to_vec();
    if fault.axes == "spare=lazy" {
        // Something has to set the spare bits.
        ops.push(limbwise_interp::Op::Sub);
    }
    let generator = Generator::new(&widths, &ops.into_iter().collect()).unwrap();
    (0..40).any(|seed| {
        let campaign = Campaign::new(Source::Generated(generator.clone())).programs(8).seed(seed);
        let simulator = Simulator::new(fault.axes.parse().unwrap());
        detect(&[*fault], campaign, simulator, Operands::Generated)[0].is_some()
    })
}

#[test]
fn exhaustive_every_fault_changes_some_result() {
    let vacuous = FAULTS.iter().filter(|fault| !has_witness(fault)).map(|fault| fault.name);
    assert_eq!(vacuous.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn exhaustive_a_change_that_changes_no_result_has_no_witness() {
    // The add-back makes up for a missing second correction.
    let harmless = Fault { site: Site::Named("second_correction"), ..Fault::named("no add-back") };
    assert!(!has_witness(&harmless));
}

#[test]
fn exhaustive_a_blind_campaign_catches_nearly_every_fault() {
    let missed = missed(&detect_blindly(0, Operands::Generated));
    assert!(missed.len() * 100 <= FAULTS.len() * 5, "{missed:#?}");
}

/// Prints the programs needed for each fault. Run it with `--ignored --nocapture`.
#[test]
#[ignore = "a benchmark"]
fn benchmark_against_uniform_operands() {
    let seed = std::env::var("SEED").map_or(0, |seed| seed.parse().expect("SEED is a number"));
    let [aimed, uniform] =
        [Operands::Generated, Operands::Uniform].map(|kind| detect_blindly(seed, kind));
    let cell = |programs: &Option<u64>| programs.map_or("missed".to_owned(), |n| n.to_string());
    println!("| Fault | Generated operands | Uniform operands |\n|---|--:|--:|");
    for ((fault, aimed), uniform) in FAULTS.iter().zip(&aimed).zip(&uniform) {
        println!("| {} | {} | {} |", fault.name, cell(aimed), cell(uniform));
    }
    let [aimed, uniform] = [aimed, uniform].map(|needed| missed(&needed).len());
    println!("| Missed, of {} | {aimed} | {uniform} |", FAULTS.len());
    assert!(aimed < uniform, "aiming the operands gains nothing");
}
