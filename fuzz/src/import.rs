//! The importer of whole LLVM modules.

use fastrand::Rng;
use limbwise_formats::{case_from_llvm, from_llvm};
use limbwise_interp::parts;

use crate::accepted;
use crate::bytes::{self, text_input};

/// What generated programs never have: memory, vectors, aggregates, branches, calls and floats.
const KERNEL: &str = r#"target datalayout = "e-i64:64"
%pair = type { i64, [2 x i32] }
@table = constant [2 x i64] [i64 1, i64 -1]
declare i64 @other(i64)
define i128 @kernel(ptr %in, ptr %out, <2 x i64> %v, float %x, i32 %n) {
entry:
  %slot = alloca %pair, align 8
  %field = getelementptr inbounds %pair, ptr %slot, i32 0, i32 1, i32 1
  store i32 %n, ptr %field, align 4
  %back = load i32, ptr %field, align 4
  %a = load i64, ptr %in, align 8
  %w = mul <2 x i64> %v, <i64 3, i64 5>
  %swapped = shufflevector <2 x i64> %w, <2 x i64> poison, <2 x i32> <i32 1, i32 0>
  %lane = extractelement <2 x i64> %swapped, i32 0
  %both = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 %a, i64 %lane)
  %sum = extractvalue { i64, i1 } %both, 0
  %carry = extractvalue { i64, i1 } %both, 1
  br i1 %carry, label %divide, label %choose
divide:
  %rounded = fptosi float %x to i64
  %quotient = udiv i64 %sum, %rounded
  br label %end
choose:
  %called = call i64 @other(i64 %sum)
  switch i32 %back, label %end [ i32 1, label %divide ]
end:
  %r = phi i64 [ %quotient, %divide ], [ %called, %choose ]
  store i64 %r, ptr %out, align 8
  %wide = bitcast <2 x i64> %w to i128
  ret i128 %wide
}
define void @exact(ptr sret(%pair) %out, ptr byval([2 x i64]) %in, <3 x i8> %v, i8 noundef %n) {
entry:
  %copy = alloca [2 x i64], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @table, i64 16, i1 false)
  %most = call i8 @llvm.vector.reduce.umax.v3i8(<3 x i8> %v)
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %from = select i1 true, ptr %in, ptr %copy
  %at = getelementptr inbounds i64, ptr %from, i8 %most
  %word = load i64, ptr %at, align 4
  %next = add nuw i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %end
end:
  call void @llvm.memset.p0.i8(ptr %out, i8 %i, i8 %n, i1 false)
  store i64 %word, ptr %out
  ret void
}
"#;

/// The input of `import`. Bytes that are UTF-8 stand for themselves, so a compiler's output can be
/// a seed. The others stand for a kernel and a generated function, with typos.
pub struct Imported(String);

impl Imported {
    /// Panics if the importer does, or if what it gives cannot be evaluated and saved as a case.
    /// Tells whether it cut a program out of a larger function.
    pub fn check(&self) -> bool {
        let functions = from_llvm(&self.0).unwrap_or_default();
        functions.iter().flat_map(|function| &function.program).for_each(accepted::check);
        // A low bound, so that a loop which a typo has made endless stays short.
        match parts::read_exact(&self.0, Some(4), |_, _, _| Ok(None)) {
            Ok(case) => case.programs().iter().for_each(accepted::check),
            Err(error) => assert!(!error.to_string().is_empty(), "the error has no message"),
        }
        match case_from_llvm(&self.0) {
            Ok((case, _)) => {
                let imported = functions.iter().flat_map(|function| &function.program);
                assert_eq!(case.programs().len(), imported.count(), "the case has other functions");
            }
            Err(error) => assert!(!error.to_string().is_empty(), "the error has no message"),
        }
        functions.iter().any(|function| function.program.is_ok() && !function.is_exact)
    }
}

text_input!(Imported, generate);

fn generate(bytes: &[u8], rng: &mut Rng) -> arbitrary::Result<String> {
    Ok(format!("{KERNEL}{}", bytes::program(bytes, rng)))
}

#[cfg(test)]
mod tests {
    use arbitrary::{Arbitrary, Unstructured};

    use super::*;

    #[test]
    fn a_module_stands_for_itself() {
        let module = Imported::arbitrary_take_rest(Unstructured::new(KERNEL.as_bytes())).unwrap();
        assert!(module.0 == KERNEL && module.check());
        let exact = parts::read_exact(KERNEL, None, |_, _, _| Ok(None)).unwrap();
        assert!(exact.program("exact").is_some());
    }

    #[test]
    fn other_bytes_give_both_good_and_bad_modules() {
        let cut = bytes::shortest::<Imported>().skip(128).filter(Imported::check).count();
        assert!((25..120).contains(&cut), "{cut} of 128");
    }
}
