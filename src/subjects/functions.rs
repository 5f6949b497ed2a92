//! `--fn`, and the options that say how a user's functions hold their numbers.

use std::path::PathBuf;

use anyhow::{Context, Error, Result, ensure};
use limbwise_formats::case_file::CaseFile;
use limbwise_gpu::{Modulus, Operands, Request, Wanted};

use crate::terminal;

#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Your own functions")]
pub struct Options {
    /// What a function must compute, such as fe_mul=mul_mod or mix=spec.ll; `auto` works it out; may be repeated
    #[arg(long = "fn", value_name = "NAME=SPEC")]
    functions: Vec<String>,
    /// A further source file that the polyfill needs; may be repeated
    #[arg(long, value_name = "FILE")]
    pub include: Vec<String>,
    /// A number, or a name such as secp256k1, p-256.n, bn254.r or bls12-381
    #[arg(long, requires = "functions")]
    modulus: Option<Modulus>,
    /// Montgomery's R is 2 to this power [default: all the limbs' bits]
    #[arg(long, value_name = "N", requires = "functions", value_parser = clap::value_parser!(u32).range(1..=2048))]
    r_bits: Option<u32>,
    /// Operands are below the modulus, below twice that, or anything [default: below]
    #[arg(long, requires = "functions", value_parser = ["below", "twice", "any"])]
    operands: Option<String>,
    /// Whether results must be below the modulus [default: exact, but only a note with --fn auto]
    #[arg(long, requires = "functions", value_parser = ["exact", "congruent"])]
    results: Option<String>,
    /// The bits in each limb [default: worked out]
    #[arg(long, value_name = "N", requires = "functions", value_parser = clap::value_parser!(u32).range(8..=32))]
    limb_bits: Option<u32>,
    /// [default: worked out]
    #[arg(long, value_name = "ORDER", requires = "functions", value_parser = ["lowest-first", "highest-first"])]
    limb_order: Option<String>,
    /// With `inputs`, an exec: or shader: command is taken to have the given functions, and only their inputs are reduced
    #[arg(long, value_name = "WHAT", value_parser = ["program", "inputs"])]
    reduce: Option<String>,
}

impl Options {
    pub fn is_given(&self) -> bool {
        !self.functions.is_empty()
    }

    pub fn is_auto(&self) -> bool {
        self.functions.iter().any(|it| it == "auto")
    }

    /// Whether a command has fixed functions, which it knows by name.
    pub fn by_name(&self) -> bool {
        self.is_given() || self.reduce.as_deref() == Some("inputs")
    }

    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        self.include.iter().map(PathBuf::from)
    }

    pub fn request(&self) -> Result<Request> {
        let is = |option: &Option<String>, value: &str| option.as_ref().map(|given| given == value);
        let mut request = Request {
            modulus: self.modulus.clone(),
            r_bits: self.r_bits,
            operands: match self.operands.as_deref() {
                Some("twice") => Operands::Twice,
                Some("any") => Operands::Any,
                _ => Operands::Below,
            },
            is_congruent: is(&self.results, "congruent"),
            limb_bits: self.limb_bits,
            is_highest_first: is(&self.limb_order, "highest-first"),
            is_auto: self.is_auto(),
            functions: Vec::new(),
        };
        for text in self.functions.iter().filter(|it| *it != "auto") {
            let (name, spec) = text
                .split_once('=')
                .with_context(|| format!("--fn {text} is neither `auto` nor NAME=SPEC"))?;
            let wanted = wanted(name, spec).with_context(|| format!("--fn {text}"))?;
            ensure!(request.functions.iter().all(|it| it.0 != name), "--fn names {name} twice");
            ensure!(
                !wanted.is_modular() || self.modulus.is_some() || request.is_auto,
                "--fn {text} needs --modulus"
            );
            request.functions.push((name.to_owned(), wanted));
        }
        Ok(request)
    }
}

/// A `.ll` file's function is the one after `@`, its only one, or the one called `name`.
fn wanted(name: &str, spec: &str) -> Result<Wanted> {
    let (path, function) = spec
        .rsplit_once('@')
        .filter(|_| !spec.ends_with(".ll"))
        .map_or((spec, None), |it| (it.0, Some(it.1)));
    if !path.ends_with(".ll") {
        return Wanted::named(spec).map_err(Error::msg);
    }
    let file = CaseFile::read(path.as_ref(), None, terminal::log)?;
    Ok(Wanted::program(
        spec,
        file.program(function.or(Some(name).filter(|_| file.case.programs().len() > 1)))?.clone(),
    ))
}
