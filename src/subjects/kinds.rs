//! The kinds of subject that `--on` can name, apart from adapters and polyfills. Each file of this
//! folder registers its own.

use anyhow::Result;
use limbwise_compilers::Patience;
use limbwise_fuzz::Axes;
use limbwise_gpu::{Adapter, Runner};

use super::{Options, Target};

pub struct Kind {
    /// Its name, and then `:` and a placeholder if it takes an argument.
    pub usage: &'static str,
    pub axes: fn() -> Axes,
    /// Whether it runs on adapters: those that `--on` names, or else all.
    pub needs_adapters: bool,
    /// Whether short programs suit it better than those made for shaders.
    pub is_compiler: bool,
    /// It is an error if the subject does not work.
    pub targets: fn(&Request<'_>) -> Result<Vec<Target>>,
}

inventory::collect!(Kind);

/// What a subject is made from.
pub struct Request<'a> {
    /// What follows the `:`.
    pub argument: &'a str,
    pub options: &'a Options,
    pub patience: Patience,
    pub runner: &'a Runner,
    pub adapters: &'a [Adapter],
}

impl Kind {
    pub const fn new(
        usage: &'static str,
        targets: fn(&Request<'_>) -> Result<Vec<Target>>,
    ) -> Self {
        Self { usage, axes: Axes::default, needs_adapters: false, is_compiler: false, targets }
    }

    pub const fn axes(self, axes: fn() -> Axes) -> Self {
        Self { axes, ..self }
    }

    pub const fn compiler(self) -> Self {
        Self { is_compiler: true, ..self }
    }

    pub const fn on_adapters(self) -> Self {
        Self { needs_adapters: true, ..self }
    }

    /// By name, since they are registered in no fixed order.
    pub fn all() -> Vec<&'static Self> {
        let mut kinds = Vec::from_iter(inventory::iter::<Self>);
        kinds.sort_by_key(|kind| kind.usage);
        kinds
    }

    /// The argument, if `text` names this kind.
    pub fn argument<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self.usage.split_once(':') {
            Some((name, _)) => text.strip_prefix(name)?.strip_prefix(':'),
            None => (text == self.usage).then_some(""),
        }
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.usage == other.usage
    }
}

inventory::submit!(Kind::new("interp", |_| Ok(vec![Target::interp()])));
inventory::submit!(Kind::new("sim", |_| Ok(vec![Target::sim()])));
