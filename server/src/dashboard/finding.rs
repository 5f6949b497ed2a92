//! One finding.

use askama::Template;
use axum::extract::State;
use limbwise_fuzz::Variant;
use limbwise_interp::Program;
use limbwise_lower::{Lowering, Shader, lower};
use limbwise_protocol::digest;
use serde::Deserialize;

use super::format::{Looks, Short};
use super::{Page, render};
use crate::read::drivers::{self, Build};
use crate::read::example::{self, Difference, StoredExample};
use crate::read::finding::{self, FindingDetail, OnAdapter};
use crate::read::findings::FindingSummary;
use crate::read::request::{Id, Params};
use crate::read::terms::{Kind, Layer, Standing};
use crate::read::{Result, compute};
use crate::{AppState, Reader};

/// A longer program's shader takes too long to make on every page view.
const MAX_OPS_TO_LOWER: usize = 12;
const SHADER_BYTES_SHOWN: usize = 128 << 10;
const DIFFERENCES_SHOWN: usize = 8;

#[derive(Deserialize)]
pub(super) struct View {
    example: Option<Id>,
    #[serde(default)]
    shader: bool,
}

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage {
    finding: FindingSummary,
    examples: Vec<StoredExample>,
    example: StoredExample,
    seen_on: Build,
    differences: Vec<Difference>,
    shader: Listing,
    affected: Vec<OnAdapter>,
    others: Vec<OnAdapter>,
}

/// The shader, as this server makes it.
enum Listing {
    /// The subject ran none.
    Absent,
    Unasked,
    Refused(String),
    Made(Made),
}

struct Made {
    wgsl: String,
    is_cut: bool,
    ran_as_spirv: bool,
    hash: String,
}

pub(super) async fn show(
    _: Reader,
    State(app): State<AppState>,
    id: Result<Id>,
    view: Result<Params<View>>,
) -> Page {
    let (id, Params(view)) = (id?, view?);
    let FindingDetail { summary: finding, examples, adapters } =
        finding::detail(&app.pool, &id).await?;
    let example = example::choose(&examples, view.example.as_ref())?;
    let seen_on = drivers::build(&app.pool, &example.driver_id).await?;
    let (affected, others) = adapters.into_iter().partition(|on| on.first_bad.is_some());
    compute(move || {
        let (case, variant) = example.case()?;
        let program = &case.programs()[0];
        let shader = if example.reported.shader_hash.is_empty() && variant.is_empty() {
            Listing::Absent
        } else if view.shader || program.instructions().len() <= MAX_OPS_TO_LOWER {
            make(program, &variant)
                .map_or_else(|why| Listing::Refused(why.to_string()), Listing::Made)
        } else {
            Listing::Unasked
        };
        let mut differences = example.differences(&case);
        differences.truncate(DIFFERENCES_SHOWN);
        render(&FindingPage {
            finding,
            examples,
            example,
            seen_on,
            differences,
            shader,
            affected,
            others,
        })
    })
    .await
}

fn make(program: &Program, variant: &Variant) -> Result<Made, limbwise_lower::Error> {
    let kernel = lower(program, Lowering::from_variant(variant)?)?;
    let shader = kernel.shader();
    let (mut wgsl, ran_as_spirv) = match &shader {
        Shader::Wgsl(text) => (text.clone(), false),
        _ => (kernel.wgsl(), true),
    };
    let is_cut = wgsl.len() > SHADER_BYTES_SHOWN;
    wgsl.truncate(wgsl.floor_char_boundary(SHADER_BYTES_SHOWN));
    Ok(Made { wgsl, is_cut, ran_as_spirv, hash: digest([shader.into_bytes()]) })
}

impl FindingPage {
    fn other_drivers(&self) -> usize {
        self.others.iter().map(|adapter| adapter.builds.len()).sum()
    }
}
