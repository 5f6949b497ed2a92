//! A finding's stored cases, and what the server derives from one.

use limbwise_fuzz::Variant;
use limbwise_interp::{Case, Outcome, Value};
use limbwise_protocol::{Finding, WrongResult};
use serde::{Deserialize, Serialize};
use sqlx::AnyPool;
use utoipa::{IntoParams, ToSchema};

use super::request::Id;
use super::time::Time;
use super::{Error, Result, from_json};

/// One case of a finding, as it was reported.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct StoredExample {
    pub id: String,
    /// The driver on which it was first seen.
    pub driver_id: String,
    pub created: Time,
    #[serde(flatten)]
    pub reported: Finding,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Choice {
    /// One of the finding's examples. The default is one that fails on the `driver`, or else the smallest.
    pub example: Option<Id>,
    /// The driver to reproduce it on.
    pub driver: Option<Id>,
}

/// A wrong result beside the right one.
pub(crate) struct Difference {
    pub arguments: Vec<Value>,
    pub result: u32,
    pub expected: Outcome,
    /// The description if it is no value.
    pub actual: Result<Value, String>,
}

/// A piece of a value, of up to 32 bits, in hexadecimal.
pub(crate) struct Limb {
    pub index: usize,
    pub expected: String,
    pub actual: String,
}

/// The smallest first.
pub(super) async fn of_finding(pool: &AnyPool, id: &Id) -> Result<Vec<StoredExample>> {
    let sql = "SELECT id, driver_id, created, finding FROM examples WHERE finding_id = $1 \
        ORDER BY size, id";
    let rows: Vec<(String, String, i64, String)> =
        sqlx::query_as(sql).bind(id.as_str()).fetch_all(pool).await?;
    let example = |(id, driver_id, created, json): (_, _, _, String)| {
        Ok(StoredExample { id, driver_id, created: Time(created), reported: from_json(&json)? })
    };
    rows.into_iter().map(example).collect()
}

impl Choice {
    /// The example, and the driver that was asked for if it fails there.
    pub async fn among(
        &self,
        pool: &AnyPool,
        examples: &[StoredExample],
    ) -> Result<(StoredExample, Option<String>)> {
        let driver = self.driver.as_ref().map_or("", Id::as_str);
        let sql = "SELECT example_id FROM verdicts WHERE finding_id = $1 AND driver_id = $2 AND verdict IN ('failing', 'flaky')";
        let select = sqlx::query_scalar(sql)
            .bind(examples.first().map_or("", |it| &it.reported.signature))
            .bind(driver);
        let failing: Vec<String> = select.fetch_all(pool).await?;
        let allowed = examples
            .iter()
            .filter(|example| self.example.as_ref().is_none_or(|id| id.as_str() == example.id));
        let chosen = allowed.min_by_key(|example| {
            (!failing.contains(&example.id), failing.is_empty() || example.driver_id != driver)
        });
        let name =
            || self.example.as_ref().map_or_else(|| "of this finding".to_owned(), Id::to_string);
        let chosen = chosen.ok_or_else(|| Error::Missing("example", name()))?;
        Ok((chosen.clone(), failing.contains(&chosen.id).then(|| driver.to_owned())))
    }
}

impl StoredExample {
    pub fn case(&self) -> Result<(Case, Variant)> {
        let case = Case::parse(&self.reported.case).map_err(Error::damaged)?;
        let variant = case.lowering().unwrap_or_default().parse().map_err(Error::damaged)?;
        Ok((case, variant))
    }

    pub fn differences(&self, case: &Case) -> Vec<Difference> {
        let difference = |wrong: &WrongResult| {
            let run = case.runs().get(wrong.run as usize)?;
            let expected = *run.expected().get(wrong.result as usize)?;
            let width = expected.value().filter(|_| !wrong.garbled).map(|value| value.width());
            let actual = width.and_then(|width| Value::parse(width, &wrong.actual).ok());
            let actual = actual.ok_or_else(|| wrong.actual.clone());
            let arguments = run.arguments().to_vec();
            Some(Difference { arguments, result: wrong.result, expected, actual })
        };
        self.reported.wrong.iter().filter_map(difference).collect()
    }
}

impl Difference {
    /// The highest first; none unless both sides are values.
    pub fn limbs(&self) -> Vec<Limb> {
        let (Some(expected), Ok(actual)) = (self.expected.value(), &self.actual) else {
            return Vec::new();
        };
        let bits = expected.width().bits() as usize;
        let limb = |index: usize| {
            let digits = (bits - index * 32).min(32).div_ceil(4);
            let text = |value: &Value| {
                format!("{:0digits$x}", (value.words()[index / 2] >> (index % 2 * 32)) as u32)
            };
            Limb { index, expected: text(&expected), actual: text(actual) }
        };
        (0..bits.div_ceil(32)).rev().map(limb).collect()
    }

    pub fn input(&self) -> String {
        self.arguments.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
    }

    pub fn actual_text(&self) -> String {
        self.actual.as_ref().map_or_else(String::clone, Value::to_string)
    }
}
