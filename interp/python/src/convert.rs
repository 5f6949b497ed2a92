//! Between Python's objects and the interpreter's.

use std::fmt::Display;

use limbwise_interp::{Error, Outcome, Program, Value, Width};
use pyo3::types::{PyBytes, PyInt, PyTuple, PyType};
use pyo3::{exceptions::PyValueError, intern, prelude::*, sync::PyOnceLock};

pub fn value_error(cause: impl Display) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

/// Takes any of Python's integers, however large.
pub fn width(bits: &Bound<'_, PyAny>) -> PyResult<Width> {
    let bits = bits.py().import("operator")?.call_method1("index", (bits,))?;
    let small = bits.extract().map_err(|_| Error::UnsupportedWidth(bits.to_string()));
    small.and_then(Width::new).map_err(value_error)
}

/// One value for each parameter. Errors name the input by its `index` among many.
pub fn arguments(
    program: &Program,
    input: &Bound<'_, PyAny>,
    index: Option<usize>,
) -> PyResult<Vec<Value>> {
    static HEX: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let hex = HEX.import(input.py(), "builtins", "hex")?;
    let misuse = |cause: String| match index {
        Some(index) => value_error(format!("inputs[{index}]: {cause}")),
        None => value_error(cause),
    };
    let operands = input.try_iter()?.collect::<PyResult<Vec<_>>>()?;
    let (wanted, given) = (program.parameters().len(), operands.len());
    if wanted != given {
        return Err(misuse(format!("the number of operands must be {wanted}, not {given}")));
    }
    // Through text, so that what fits is decided where it is for the command and for files.
    let read = |(position, (operand, width))| {
        Value::parse(width, hex.call1((operand,))?.extract()?)
            .map_err(|error| misuse(format!("operand {position}: {error}")))
    };
    (1..).zip(operands.iter().zip(program.parameter_widths())).map(read).collect()
}

/// One outcome alone, or several as a tuple.
pub fn result<'py>(py: Python<'py>, outcomes: &[Outcome]) -> PyResult<Bound<'py, PyAny>> {
    if let [only] = outcomes {
        return outcome(py, only);
    }
    let fields = outcomes.iter().map(|field| outcome(py, field)).collect::<PyResult<Vec<_>>>()?;
    Ok(PyTuple::new(py, fields)?.into_any())
}

fn outcome<'py>(py: Python<'py>, outcome: &Outcome) -> PyResult<Bound<'py, PyAny>> {
    static NO_VALUE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let Some(value) = outcome.value() else {
        return NO_VALUE.import(py, "limbwise._outcome", "NoValue")?.call1((outcome.to_string(),));
    };
    let bytes: Vec<_> = value.words().iter().flat_map(|word| word.to_le_bytes()).collect();
    let arguments = (PyBytes::new(py, &bytes), intern!(py, "little"));
    py.get_type::<PyInt>().call_method1(intern!(py, "from_bytes"), arguments)
}
