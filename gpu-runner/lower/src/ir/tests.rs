//! Every form of call, in every consumer of the limb IR.

use std::process::Command;

use limbwise_interp::{Batch, Program, Value, Width};

use super::build::{Builder, Val};
use super::execute::Machine;
use super::{Binding, Call, Expression, Item, Place, Statement, Ty, VariableId};
use crate::narrow::narrow_module;
use crate::write::source::{Bundle, Lang, Library, Role, Routine};
use crate::{Language, Lowering, Shader, translate, write};

/// What `caller` gives for 3 and 5.
const EXPECTED: u64 = 3 + 9 * 10 + 3 * 100 + 12 * 1000 + 12 * 100_000;

fn pair(builder: &Builder, name: &'static str, binding: Binding) -> VariableId {
    let variable = builder.variable(name.into(), Ty::U32, Some(2), binding);
    builder.make_record(variable, "Pair".to_owned());
    variable
}

fn scalar_parameter<'f>(builder: &'f Builder, name: &'static str) -> Val<'f> {
    let variable = builder.variable(name.into(), Ty::U32, None, Binding::Value);
    builder.define(Ty::U32, Expression::Load(Place::Whole(variable)))
}

fn low(builder: &Builder, pair: VariableId) -> Val<'_> {
    builder.define(Ty::U32, Expression::Load(Place::Element(pair, builder.u32(0).id)))
}

fn call(builder: &Builder, callee: &str, values: &[Item], pointers: &[VariableId], to: &[Item]) {
    let (callee, arguments) = (callee.to_owned(), values.to_vec());
    let call = Call { callee, arguments, pointers: pointers.to_vec(), results: to.to_vec() };
    builder.push(Statement::Call(call));
}

fn library() -> Library {
    let (b, scalar) = (&Builder::default(), |value: Val| Item::Scalar(value.id));
    let mut routines = Vec::new();
    let mut finish = |name: &str, results: Vec<Item>| {
        let fields = vec!["copy".to_owned(), "old".to_owned()];
        let bundle = Bundle { name: "Both".to_owned(), hint: "both", fields };
        let bundle = (results.len() > 1).then_some(bundle);
        let role = if name == "main" { Role::Entry } else { Role::Public };
        let function = b.finish(name.to_owned(), results);
        routines.push(Routine { function, comment: "A test.".to_owned(), role, bundle });
    };

    // Adds `step` to the low limb, and gives nothing.
    let (step, out) = (scalar_parameter(b, "step"), pair(b, "to", Binding::Pointer));
    b.store(Place::Element(out, b.u32(0).id), low(b, out) + step);
    finish("bump", vec![]);

    // Adds 1 to the low limb, and gives the new one.
    let out = pair(b, "to", Binding::Pointer);
    call(b, "bump", &[scalar(b.u32(1))], &[out], &[]);
    finish("next", vec![scalar(low(b, out))]);

    // Gives its argument and that one's low limb.
    let given = pair(b, "given", Binding::Value);
    finish("split", vec![Item::Variable(given), scalar(low(b, given))]);

    let [x, y] = ["x", "y"].map(|name| scalar_parameter(b, name));
    let [first, second] = ["first", "second"].map(|name| pair(b, name, Binding::Local));
    b.push(Statement::Declare(first, vec![x.id, y.id]));
    let [old, unread, last] = [(); 3].map(|()| b.undefined(Ty::U32));
    call(b, "split", &[Item::Variable(first)], &[], &[Item::Variable(second), scalar(old)]);
    let before = low(b, first);
    call(b, "bump", &[scalar(y)], &[first], &[]);
    call(b, "next", &[], &[first], &[scalar(unread)]);
    call(b, "bump", &[scalar(b.u32(8))], &[second], &[]);
    call(b, "next", &[], &[second], &[scalar(last)]);
    let sum = before + low(b, first) * 10 + old * 100 + low(b, second) * 1000 + last * 100_000;
    finish("caller", vec![scalar(sum)]);

    let input = |at| scalar(b.define(Ty::U32, Expression::Load(Place::Input(b.u32(at).id))));
    let result = b.undefined(Ty::U32);
    call(b, "caller", &[input(0), input(1)], &[], &[scalar(result)]);
    b.store(Place::Output(b.u32(0).id), result);
    finish("main", vec![]);

    let integers = vec![("Pair".to_owned(), "Two limbs.".to_owned(), 2)];
    Library { limb: Ty::U32, integers, constants: vec![], routines }
}

/// Runs `command` in a folder that holds `file`, and gives the folder.
fn assert_accepts(command: &str, file: &str, bytes: &[u8]) -> tempfile::TempDir {
    let (folder, words) = (tempfile::tempdir().unwrap(), Vec::from_iter(command.split(' ')));
    std::fs::write(folder.path().join(file), bytes).unwrap();
    let output = Command::new(words[0]).args(&words[1..]).arg(file).current_dir(&folder).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}\n{}", String::from_utf8_lossy(bytes));
    folder
}

#[test]
fn the_simulator_and_narrowing_follow_every_form_of_call() {
    let (module, mut outputs) = (library().module(), [0]);
    Machine::new(&module, Default::default(), &[3, 5], &mut outputs, |_, _, _| {})
        .invoke(0)
        .unwrap();
    assert_eq!(outputs, [EXPECTED]);

    let signature: Program = "define i32 @f(i32 %x, i32 %y) {\n ret i32 %x\n}".parse().unwrap();
    let narrowed = narrow_module(&signature, &module, Lowering::default()).unwrap();
    let word = |number| Value::from_u64(Width::new(32).unwrap(), number);
    let results = narrowed.eval_batch(&Batch::of_row(&[word(3), word(5)])).unwrap();
    assert_eq!(results.get(0, 0).value(), Some(word(EXPECTED)));
}

#[test]
fn every_form_of_call_is_valid_wgsl() {
    for wgsl in [
        write::wgsl(&library().module(), crate::axes::Zero::Explicit, crate::axes::Style::Plain),
        library().source(Lang::Wgsl),
    ] {
        translate(&wgsl, Language::Spirv).unwrap_or_else(|error| panic!("{error}\n{wgsl}"));
    }
}

#[test]
fn every_form_of_call_gives_the_right_value_in_rust() {
    let mut library = library();
    library.routines.pop();
    let main = format!("fn main() {{ assert_eq!(caller(3, 5), {EXPECTED}); }}");
    let source = library.source(Lang::Rust) + &main;
    let folder = assert_accepts("rustc", "calls.rs", source.as_bytes());
    assert!(Command::new(folder.path().join("calls")).status().unwrap().success(), "{source}");
}

#[test]
#[ignore = "needs spirv-val and glslangValidator"]
fn every_form_of_call_is_valid_spirv_glsl_and_hlsl() {
    let spirv =
        Shader::Spirv(write::spirv(&library().module(), crate::axes::Style::Plain)).into_bytes();
    assert_accepts("spirv-val --target-env vulkan1.0", "calls.spv", &spirv);
    let glsl = format!("#version 450\n{}", library().source(Lang::Glsl));
    assert_accepts("glslangValidator", "calls.comp", glsl.as_bytes());
    let hlsl = library().source(Lang::Hlsl);
    assert_accepts("glslangValidator -D -V -e main", "calls.comp", hlsl.as_bytes());
}
