//! The top-level definitions of a file, other than its functions.

use std::collections::{HashMap, HashSet};

use super::cursor::Cursor;
use super::lexer::{Name, Token};

/// What a function may refer to, before or after its definition. Types and metadata are read when
/// used, so that an unused one may be outside the subset.
#[derive(Default)]
pub struct Tables<'a> {
    pub types: HashMap<Name, Cursor<'a>>,
    pub metadata: HashMap<&'a str, Cursor<'a>>,
    /// Groups such as `#0`, each with an attribute that could change a result.
    pub unmodelled_groups: HashMap<&'a str, Token<'a>>,
    /// The functions that have a `declare`.
    pub declared: HashSet<String>,
}
