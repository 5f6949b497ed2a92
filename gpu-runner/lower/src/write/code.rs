//! Expressions as text, for the writers of source code.

use crate::ir::Ty;

/// The text of an expression.
#[derive(Clone)]
pub struct Code {
    pub text: String,
    pub form: Form,
}

/// What decides where an expression needs brackets.
#[derive(Clone, PartialEq, Eq)]
pub enum Form {
    Atom,
    /// A number, of which Rust may have to be told the type.
    Number(Ty),
    Prefix,
    Infix(&'static str),
    /// With the text of its opposite.
    Comparison(String),
    Other,
}

impl Code {
    pub fn new(text: String, form: Form) -> Self {
        Self { text, form }
    }

    pub fn atom(text: String) -> Self {
        Self::new(text, Form::Atom)
    }

    pub fn operand(&self) -> String {
        if self.form == Form::Prefix { self.text.clone() } else { self.bracketed() }
    }

    pub fn bracketed(&self) -> String {
        let is_atomic = matches!(self.form, Form::Atom | Form::Number(_));
        if is_atomic { self.text.clone() } else { format!("({})", self.text) }
    }
}
