//! The physical layout: bytes, words, instructions and strings.

use std::fmt;

use spirv::{MAGIC_NUMBER, Op};

use super::{Result, malformed, unsupported};

/// The magic number, the version, the generator, the bound on ids and a reserved word.
const HEADER_WORDS: usize = 5;

/// One instruction. It prints as its opcode's name.
#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    opcode: u32,
    pub operands: &'a [u32],
}

pub(super) fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    let decode = match words.first().map(|first| u32::from_le_bytes(*first)) {
        Some(MAGIC_NUMBER) => u32::from_le_bytes,
        Some(swapped) if swapped.swap_bytes() == MAGIC_NUMBER => u32::from_be_bytes,
        _ => return malformed("it does not start with the magic number of a binary module"),
    };
    if !rest.is_empty() {
        return malformed("its size is not a multiple of 4 bytes");
    }
    Ok(words.iter().copied().map(decode).collect())
}

pub(super) fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let Some(mut rest) = words.get(HEADER_WORDS..) else {
        return malformed("it ends inside its header");
    };
    let mut instructions = Vec::new();
    while let Some(first) = rest.first() {
        let length = (first >> 16) as usize;
        let Some(operands) = rest.get(1..length) else {
            let (at, left) = (words.len() - rest.len(), rest.len());
            return malformed(format!(
                "the instruction at word {at} claims {length} of {left} words"
            ));
        };
        instructions.push(Instruction { opcode: first & 0xffff, operands });
        rest = &rest[length..];
    }
    Ok(instructions)
}

impl<'a> Instruction<'a> {
    /// `None` for an opcode that is newer than our table.
    pub fn op(self) -> Option<Op> {
        Op::from_u32(self.opcode)
    }

    /// The first `N` operands, and the others.
    pub fn split<const N: usize>(self) -> Result<([u32; N], &'a [u32])> {
        match self.operands.split_first_chunk() {
            Some((first, rest)) => Ok((*first, rest)),
            None => malformed(format!("{self} has too few operands")),
        }
    }

    /// The operands, of which there must be `N`.
    pub fn exactly<const N: usize>(self) -> Result<[u32; N]> {
        match self.split()? {
            (operands, []) => Ok(operands),
            _ => malformed(format!("{self} has too many operands")),
        }
    }

    /// The string that starts at this operand.
    pub fn string(self, from: usize) -> Result<String> {
        let bytes = self.operands.iter().skip(from).flat_map(|word| word.to_le_bytes());
        match std::ffi::CStr::from_bytes_until_nul(&bytes.collect::<Vec<_>>()) {
            Ok(text) => Ok(text.to_string_lossy().into_owned()),
            Err(_) => malformed(format!("the string of {self} has no end")),
        }
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.op() {
            Some(op) => write!(f, "Op{op:?}"),
            None => write!(f, "opcode {}", self.opcode),
        }
    }
}

/// Instructions being written, for one part of a module's logical layout.
#[derive(Default)]
pub(super) struct Section(pub Vec<u32>);

impl Section {
    pub fn push(&mut self, op: Op, operands: &[u32]) -> Result<()> {
        let Ok(length) = u16::try_from(operands.len() + 1) else {
            return unsupported(format!("an Op{op:?} of more than {} words", u16::MAX));
        };
        self.0.push(u32::from(length) << 16 | op as u32);
        self.0.extend(operands);
        Ok(())
    }
}

pub(super) fn string_words(text: &str) -> Result<Vec<u32>> {
    if text.contains('\0') {
        return unsupported("a name with a zero byte");
    }
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}
