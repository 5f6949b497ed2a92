//! The outermost function: its parameters and results as scalars, and a call of it on such scalars.

use std::fmt::Write;

use super::Flattener;
use super::bytes::Byte;
use super::header::{Header, Slot};
use super::scalars::Scalar;
use super::types::{Shape, Type};
use crate::text::diagnostic::Parsed;
use crate::text::limits;
use crate::{Attributes, Op, ValueId};

impl<'a> Flattener<'a> {
    /// Runs the function on new parameters. Its results are those of `sret`, or else of `ret`.
    pub fn enter(&mut self, header: &Header<'a>) -> Parsed<Vec<ValueId>> {
        let (mut arguments, mut output) = (Vec::new(), None);
        for (slot, _) in &header.parameters {
            let Some((how, of)) = &slot.pointee else {
                arguments.push(self.parameters(&slot.of, &slot.attributes)?);
                continue;
            };
            let mut contents = Vec::new();
            if *how == "byval" {
                let scalars = self.parameters(of, &Attributes::default())?;
                contents = self.encode(of, &scalars)?;
            }
            contents.resize(of.size, Byte::Undef);
            let pointer = self.allocate(contents, slot.align.unwrap_or(of.align), false)?;
            output = output.or((*how == "sret").then_some((pointer, of)));
            arguments.push(vec![pointer]);
        }
        let mut scalars = self.invoke(header, arguments)?;
        self.at = header.name;
        if let Some((pointer, of)) = output {
            let access = self.access(pointer, 1);
            let bytes = self.read(access, of.size)?;
            scalars.extend(self.decode(of, &bytes)?);
        }
        limits::check_fields(scalars.len()).map_err(|limit| self.at.fault(limit))?;
        if scalars.is_empty() || scalars.iter().any(|it| it.provenance.is_some()) {
            return Err(self.at.fault("it returns a pointer, or nothing"));
        }
        let finish = |Scalar { bits, .. }| {
            let unknown = self.builder.undef(self.builder.width(bits));
            let result = self.select(self.unfinished, unknown, bits)?;
            if self.is(self.kept, true) {
                Ok(result)
            } else {
                self.op(Op::Select, &[self.kept, result, result])
            }
        };
        scalars.into_iter().map(finish).collect()
    }

    fn parameters(&mut self, of: &Type, attributes: &Attributes) -> Parsed<Vec<Scalar>> {
        self.spend(64 * of.scalars)?;
        let mut scalars = Vec::new();
        for part in of.parts() {
            let unknown = || self.at.fault("it takes a pointer that is neither `byval` nor `sret`");
            scalars.push(self.builder.parameter(part.width.ok_or_else(unknown)?).into());
            self.builder.set_last_parameter_attributes(attributes.clone());
        }
        Ok(scalars)
    }
}

/// Instructions that call the function on the scalars `%a0`, `%a1`, ..., and define `%r0`, `%r1`, ...
pub(super) fn call(header: &Header) -> String {
    let mut writer = CallWriter::default();
    let (mut arguments, mut output) = (Vec::new(), None);
    for (Slot { of, align, pointee, passing, .. }, _) in &header.parameters {
        let Some((how, of)) = pointee else {
            arguments.push(format!("{of} {passing}{}", writer.pack(of)));
            continue;
        };
        let align = align.unwrap_or(of.align);
        let pointer = writer.value(format!("alloca {of}, align {align}"));
        if *how == "byval" {
            let value = writer.pack(of);
            _ = writeln!(writer.text, "  store {of} {value}, ptr {pointer}, align {align}");
        } else {
            output = Some((of, format!("load {of}, ptr {pointer}, align {align}")));
        }
        arguments.push(format!("ptr {passing}{how}({of}) align {align} {pointer}"));
    }
    let (Slot { of, passing, .. }, arguments) = (&header.result, arguments.join(", "));
    let call = format!("call {passing}{of} %function({arguments})");
    if of.shape == Shape::Void {
        _ = writeln!(writer.text, "  {call}");
    } else {
        writer.unpack(of, call);
    }
    output.into_iter().for_each(|(of, load)| writer.unpack(of, load));
    writer.text
}

#[derive(Default)]
struct CallWriter {
    text: String,
    arguments: usize,
    results: usize,
}

impl CallWriter {
    fn value(&mut self, instruction: String) -> String {
        let name = format!("%t{}", self.text.len());
        _ = writeln!(self.text, "  {name} = {instruction}");
        name
    }

    fn next_argument(&mut self) -> String {
        self.arguments += 1;
        format!("%a{}", self.arguments - 1)
    }

    fn pack(&mut self, of: &Type) -> String {
        let mut whole = "poison".to_owned();
        match of.shape {
            Shape::Integer(_) => return self.next_argument(),
            Shape::Vector(lanes, width) => (0..lanes).for_each(|at| {
                let lane = self.next_argument();
                whole = self.value(format!("insertelement {of} {whole}, {width} {lane}, i32 {at}"));
            }),
            _ => members(of).for_each(|(at, member)| {
                let value = self.pack(&member);
                whole = self.value(format!("insertvalue {of} {whole}, {member} {value}, {at}"));
            }),
        }
        whole
    }

    fn result(&mut self, instruction: String) {
        _ = writeln!(self.text, "  %r{} = {instruction}", self.results);
        self.results += 1;
    }

    fn unpack(&mut self, of: &Type, instruction: String) {
        if let Shape::Integer(_) = of.shape {
            return self.result(instruction);
        }
        let whole = self.value(instruction);
        if let Shape::Vector(lanes, _) = of.shape {
            (0..lanes).for_each(|at| self.result(format!("extractelement {of} {whole}, i32 {at}")));
        }
        members(of)
            .for_each(|(at, it)| self.unpack(&it, format!("extractvalue {of} {whole}, {at}")));
    }
}

fn members(of: &Type) -> impl Iterator<Item = (usize, Type)> {
    (0..).map_while(|at| Some((at, of.member(at).filter(|_| of.scalars > 0)?.0)))
}
