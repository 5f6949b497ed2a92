//! Binds a user's functions to specs by running them: first the limbs, then the modulus and R, which
//! the functions of a file share, and then each function.

use std::collections::HashMap;

use limbwise_fuzz::SubjectError;
use limbwise_interp::Width;

use super::PolyfillError;
use super::binding::Limbs;
use super::file::Entry;
use super::infer::{self, Samples};
use super::library::Library;
use super::library::shape::Shape;
use super::probe::{Match, Probe};
use super::request::{Request, Wanted};
use super::spec::modular::{Field, Modular};
use super::spec::modulus::Modulus;
use super::spec::{self, Spec};
use crate::supervisor::Supervisor;

/// A function that is right at more limb sizes than this, as `xor` is, says nothing of them.
const MOST_SIZES: usize = 3;

#[derive(Debug, Default)]
pub struct Discovered {
    pub entries: Vec<Entry>,
    /// Each with its reason.
    pub unmatched: Vec<String>,
    pub warnings: Vec<String>,
    /// With what was worked out.
    pub request: Request,
}

struct Search<'a> {
    supervisor: &'a mut Supervisor,
    request: Request,
    plain: HashMap<Width, Vec<Spec>>,
    modular: HashMap<Field, Result<Spec, String>>,
}

pub fn discover(
    library: &Library,
    request: &Request,
    supervisor: &mut Supervisor,
) -> Result<Discovered, PolyfillError> {
    let (mut found, mut probes) = (Discovered::default(), Vec::new());
    for (name, _) in &request.functions {
        match library.functions.iter().filter(|it| it.name == *name).count() {
            1 => {}
            0 => return Err(PolyfillError::Other(format!("it has no function `{name}`"))),
            _ => {
                return Err(PolyfillError::Other(format!(
                    "`{name}` is overloaded, so wrap the one to test"
                )));
            }
        }
    }
    for callable in &library.functions {
        let (name, is_named) = (&callable.name, wanted(request, &callable.name).is_some());
        match Probe::new(library, callable, is_named) {
            Err(why) if is_named => {
                return Err(PolyfillError::Other(format!("{}: {name}: {why}", callable.place)));
            }
            _ if !is_named && !request.is_auto => {}
            _ if library.functions.iter().filter(|it| it.name == *name).count() > 1 => {
                found.unmatched.push(format!("{name}: it is overloaded"))
            }
            Err(why) => found.unmatched.push(format!("{name}: {why}")),
            Ok(probe) => probes.push(probe),
        }
    }
    let mut search = Search {
        supervisor,
        request: request.clone(),
        plain: HashMap::new(),
        modular: HashMap::new(),
    };
    let unfit = search
        .run(&mut probes, &mut found)
        .map_err(|error| PolyfillError::Other(error.to_string()))?;
    match (unfit, found.entries.is_empty()) {
        (Some(why), _) => Err(PolyfillError::Other(why)),
        (None, true) => Err(PolyfillError::Other(format!(
            "no function in it matches a spec:\n{}",
            found.unmatched.join("\n")
        ))),
        (None, false) => Ok(Discovered { request: search.request, ..found }),
    }
}

fn wanted<'a>(request: &'a Request, name: &str) -> Option<&'a Wanted> {
    request.functions.iter().find(|it| it.0 == name).map(|it| &it.1)
}

impl Search<'_> {
    /// Gives the reason if a named function cannot follow its spec.
    fn run(
        &mut self,
        probes: &mut [Probe<'_>],
        found: &mut Discovered,
    ) -> Result<Option<String>, SubjectError> {
        let limbs = self.limbs(probes)?;
        (self.request.limb_bits, self.request.is_highest_first) =
            (Some(limbs.bits), Some(limbs.is_highest_first));
        let own_moduli =
            if self.request.is_auto { self.choose_modulus(probes, limbs)? } else { HashMap::new() };
        let modulus = self.request.modulus.clone();
        found.warnings.extend(modulus.as_ref().and_then(Modulus::doubts));
        for probe in probes {
            let (name, place) = (&probe.callable.name, &probe.callable.place);
            let is_named = wanted(&self.request, name).is_some();
            if !is_named && probe.signature.parameters.is_empty() {
                continue;
            }
            match (
                self.best(probe, limbs, modulus.as_ref())?,
                own_moduli.get(name).filter(|own| Some(*own) != modulus.as_ref()),
            ) {
                (Some(best), _) if is_named || best.is_convincing => {
                    if best.score == 0.0 && probe.failure.is_none() {
                        found.warnings.push(format!("{name} is never {} on ordinary operands; check the spec, the modulus, R and the limbs", best.spec.name));
                    }
                    let about = format!("{name} as {}", best.spec.name);
                    found.entries.push(Entry::new(
                        probe.callable,
                        probe.signature.clone(),
                        best.spec,
                        best.binding,
                        about,
                    ));
                }
                _ if is_named => {
                    return Ok(Some(format!("{place}: {name}: {}", self.why_unfit(probe, limbs))));
                }
                (_, Some(own)) => {
                    found
                        .warnings
                        .push(format!("{name} works modulo {own}, and the others do not"));
                    found.warnings.extend(own.doubts());
                    found.unmatched.push(format!("{name}: it has another modulus"));
                }
                (best, None) => {
                    let nearly = best.filter(|it| it.score > 0.25).map(|it| {
                        format!(
                            "it is {} on only {:.0}% of operands",
                            it.spec.name,
                            it.score * 100.0
                        )
                    });
                    let why =
                        probe.failure.clone().or(nearly).unwrap_or("it matches no spec".into());
                    found.unmatched.push(format!("{name}: {why}"));
                }
            }
        }
        Ok(None)
    }

    /// Those of the first function that is right with one size and order only.
    fn limbs(&mut self, probes: &mut [Probe<'_>]) -> Result<Limbs, SubjectError> {
        let (given_bits, given_order) = (self.request.limb_bits, self.request.is_highest_first);
        let default = Limbs {
            bits: given_bits.unwrap_or(32),
            is_highest_first: given_order.unwrap_or(false),
        };
        // Functions of one operand, such as an inverse, are the likeliest never to end on a wrong guess.
        let mut order =
            Vec::from_iter(probes.iter_mut().filter(|it| !it.signature.parameters.is_empty()));
        order.sort_by_key(|it| {
            it.signature.parameters.len() - usize::from(it.named_modulus().is_some()) < 2
        });
        for probe in order.into_iter().filter(|_| given_bits.is_none() || given_order.is_none()) {
            let (mut sizes, mut fitting) = (Vec::from_iter(given_bits), Vec::new());
            for bits in (8..=32).filter(|_| given_bits.is_none()) {
                let samples =
                    Samples::take(probe, self.supervisor, Limbs { bits, ..default }, None)?;
                sizes.extend((samples.limb_bits == bits).then_some(bits));
            }
            let orders = [false, true].into_iter().filter(|it| {
                given_order.is_none_or(|given| given == *it) && sizes.len() <= MOST_SIZES
            });
            for limbs in orders.flat_map(|is_highest_first| {
                sizes.iter().map(move |&bits| Limbs { bits, is_highest_first })
            }) {
                let mut moduli = Vec::from_iter(self.request.modulus.clone().map(Some));
                if moduli.is_empty() {
                    let takes_modulus = probe.named_modulus().is_some();
                    let named = Modulus::named().filter(|_| takes_modulus).map(Some);
                    moduli = named
                        .chain([Samples::take(probe, self.supervisor, limbs, None)?.modulus()])
                        .collect();
                }
                for modulus in moduli {
                    if self.best(probe, limbs, modulus.as_ref())?.is_some_and(|it| it.is_convincing)
                    {
                        fitting.push(limbs);
                        break;
                    }
                }
            }
            if let [only] = fitting[..] {
                return Ok(only);
            }
        }
        // A comparison has no limbs in its result, and still shows their order.
        let reversed = Limbs { is_highest_first: true, ..default };
        let modulus = self.request.modulus.clone();
        for probe in probes
            .iter_mut()
            .filter(|it| given_order.is_none() && it.signature.parameters.len() == 2)
        {
            let mut fits = |limbs| -> Result<bool, SubjectError> {
                Ok(self.best(probe, limbs, modulus.as_ref())?.is_some_and(|it| it.is_convincing))
            };
            match (fits(default)?, fits(reversed)?) {
                (false, true) => return Ok(reversed),
                (true, false) => break,
                _ => {}
            }
        }
        Ok(default)
    }

    /// Sets the modulus that the most functions have built in, or else the one with which those that take
    /// it do best, and then R. Gives each function's own.
    fn choose_modulus(
        &mut self,
        probes: &mut [Probe<'_>],
        limbs: Limbs,
    ) -> Result<HashMap<String, Modulus>, SubjectError> {
        let (mut own, mut candidates) = (Vec::new(), Vec::new());
        for probe in probes.iter_mut().filter(|it| it.named_modulus().is_none()) {
            if probe.signature.parameters.is_empty() {
                candidates.extend(infer::constant(probe, self.supervisor, limbs)?);
            } else if let Some(modulus) =
                Samples::take(probe, self.supervisor, limbs, None)?.modulus()
            {
                own.push((probe.callable.name.clone(), modulus));
            }
        }
        let commonest = own
            .iter()
            .rev()
            .map(|it| &it.1)
            .max_by_key(|one| own.iter().filter(|it| it.1 == **one).count());
        let (mut chosen, mut best) = (self.request.modulus.clone().or(commonest.cloned()), 0.0);
        let is_open = chosen.is_none();
        for candidate in candidates.into_iter().chain(Modulus::named()).filter(|_| is_open) {
            let mut total = 0.0;
            for probe in probes.iter_mut().filter(|it| it.signature.parameters.len() > 2) {
                let found = self.best(probe, limbs, Some(&candidate))?;
                total += found
                    .filter(|it| it.is_convincing && it.spec.field.is_some())
                    .map_or(0.0, |it| it.score);
            }
            if total > best {
                (chosen, best) = (Some(candidate), total);
            }
        }
        for probe in probes.iter_mut().filter(|_| chosen.is_some()) {
            let (bits, modulus) =
                (probe.number(limbs).capacity(), chosen.as_ref().expect("there is one"));
            if self.request.r_bits.is_none()
                && !probe.signature.parameters.is_empty()
                && modulus.0.bits() <= bits.into()
            {
                let found = Samples::take(probe, self.supervisor, limbs, Some(modulus))?
                    .r_bits(modulus, 2 * bits);
                // Where 2 has a small order, a lower power equals the usual R.
                let residue = |bits: u32| (num_bigint::BigUint::from(1_u8) << bits) % &modulus.0;
                self.request.r_bits =
                    found.map(|found| if residue(found) == residue(bits) { bits } else { found });
            }
        }
        self.request.modulus = chosen;
        Ok(own.into_iter().collect())
    }

    fn best(
        &mut self,
        probe: &mut Probe<'_>,
        limbs: Limbs,
        modulus: Option<&Modulus>,
    ) -> Result<Option<Match>, SubjectError> {
        let (name, bits) = (&probe.callable.name, probe.number(limbs).capacity());
        let wanted = wanted(&self.request, name);
        let is_wanted = |name: &str| wanted.is_none_or(|wanted| wanted.name == name);
        let fixed = wanted
            .map_or_else(|| Wanted { name: name.clone(), program: None }.fixed(), Wanted::fixed);
        let plain = Width::new(bits)
            .ok()
            .map(|width| &*self.plain.entry(width).or_insert_with(|| spec::unsigned(width)));
        // Too many other functions take or give a u32 for a conversion to be recognised.
        let is_plain =
            |it: &&Spec| is_wanted(&it.name) && (wanted.is_some() || !it.name.ends_with("32"));

        let ops = Modular::ALL
            .iter()
            .filter(|it| is_wanted(it.0))
            .flat_map(|it| [(it.1, false), (it.1, true)]);
        let fields = Vec::from_iter(
            ops.filter_map(|(op, is_double)| self.request.field(op, modulus?, bits, is_double)),
        );
        fields.iter().for_each(|field| {
            _ = self.modular.entry(field.clone()).or_insert_with(|| Spec::of_field(field.clone()))
        });
        let modular = fields.iter().filter_map(|field| self.modular[field].as_ref().ok());
        let specs = Vec::from_iter(
            fixed.iter().chain(plain.into_iter().flatten().filter(is_plain)).chain(modular),
        );
        probe.best(self.supervisor, &specs, limbs)
    }

    fn why_unfit(&self, probe: &Probe<'_>, limbs: Limbs) -> String {
        let wanted = wanted(&self.request, &probe.callable.name).expect("it is named");
        let op =
            Modular::ALL.iter().find(|it| it.0 == wanted.name).zip(self.request.modulus.as_ref());
        let field = op.and_then(|(op, modulus)| {
            self.request.field(op.1, modulus, probe.number(limbs).capacity(), false)
        });
        let sizes = |shapes: Vec<&Shape>| Vec::from_iter(shapes.iter().map(|it| it.words()));
        field.and_then(|field| field.program().err()).unwrap_or_else(|| {
            let (takes, gives) =
                (sizes(probe.signature.inputs()), sizes(probe.signature.outputs()));
            format!(
                "it takes {takes:?} and gives {gives:?} limbs of {} bits, which does not fit {}",
                limbs.bits, wanted.name
            )
        })
    }
}
