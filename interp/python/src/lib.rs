//! The native half of the Python package `limbwise`. Its types are in `_limbwise.pyi`.

mod convert;

use limbwise_interp::{self as interp, Batch, Dialect, Op, Width};
use pyo3::{prelude::*, types::PyTuple};

use convert::value_error;

/// A function that is ready to evaluate. `str()` gives its text.
#[pyclass(frozen, module = "limbwise")]
struct Program(interp::Program);

#[pymethods]
impl Program {
    /// Reads one function in LLVM's textual IR, under its `; dialect:` line if it has one.
    #[staticmethod]
    fn parse(text: &str) -> PyResult<Self> {
        text.parse().map(Self).map_err(value_error)
    }

    /// The program that applies one op. The arguments are those of `eval_op`.
    #[staticmethod]
    #[pyo3(signature = (op, width, *, to = None, dialect = "llvm"))]
    fn of_op(
        op: &str,
        width: &Bound<'_, PyAny>,
        to: Option<&Bound<'_, PyAny>>,
        dialect: &str,
    ) -> PyResult<Self> {
        let (width, target) = (convert::width(width)?, to.map(convert::width).transpose()?);
        let build = || {
            let (op, flags) = Op::parse_with_flags(op)?;
            let program = interp::Program::of_op(op, flags, width, target)?;
            dialect.parse::<Dialect>()?.rewrite(&program)
        };
        build().map(Self).map_err(value_error)
    }

    /// The width in bits of each parameter.
    #[getter]
    fn parameter_widths(&self) -> Vec<u32> {
        self.0.parameter_widths().map(Width::bits).collect()
    }

    /// The width in bits of each result.
    #[getter]
    fn result_widths(&self) -> Vec<u32> {
        self.0.result_widths().map(Width::bits).collect()
    }

    /// Evaluates one input. Gives the outcome, or a tuple of them if there are several results.
    #[pyo3(signature = (*operands))]
    fn eval<'py>(&self, operands: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let arguments = convert::arguments(&self.0, operands, None)?;
        convert::result(operands.py(), &self.0.eval(&arguments).map_err(value_error)?)
    }

    /// Evaluates each input, which holds one operand per parameter, and gives a list of results.
    fn eval_many<'py>(&self, inputs: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let py = inputs.py();
        let mut batch = Batch::new(self.0.parameter_widths());
        for (index, input) in inputs.try_iter()?.enumerate() {
            batch.push(&convert::arguments(&self.0, &input?, Some(index))?).map_err(value_error)?;
        }
        let outcomes = py.detach(|| self.0.eval_batch(&batch)).map_err(value_error)?;
        (0..outcomes.rows()).map(|row| convert::result(py, &outcomes.row(row))).collect()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<limbwise.Program @{}>", self.0.name())
    }
}

/// Evaluates one op, such as "udiv", "icmp.slt" or "add.nsw", on operands of `width` bits.
///
/// `to` is the result's width for a cast, "scmp" or "ucmp". `dialect` is "llvm", "spirv", "smtlib",
/// "wgsl" or "wasm". An operand must fit as a signed or as an unsigned number; results are unsigned.
#[pyfunction]
#[pyo3(signature = (op, width, *operands, to = None, dialect = "llvm"))]
fn eval_op<'py>(
    op: &str,
    width: &Bound<'py, PyAny>,
    operands: &Bound<'py, PyTuple>,
    to: Option<&Bound<'py, PyAny>>,
    dialect: &str,
) -> PyResult<Bound<'py, PyAny>> {
    Program::of_op(op, width, to, dialect)?.eval(operands)
}

#[pymodule]
mod _limbwise {
    #[pymodule_export]
    use super::{Program, eval_op};
}
