//! Functions with branches, loops, vectors, memory and calls. Each expectation follows from LLVM's
//! language reference.

use limbwise_interp::{Batch, Case, Editor, Outcome, Program, Value, Width};

/// Every run line holds: for the program, for its printed form, and after dead code is dropped.
#[track_caller]
fn holds(text: &str) {
    let case = Case::parse_exact(text, None).unwrap_or_else(|error| panic!("{error}"));
    assert!(!case.runs().is_empty());
    for run in case.runs() {
        let program = case.program_of(run).into_owned();
        let printed: Program = program.to_string().parse().unwrap();
        let edited = Editor::new(program.clone()).finish(program.parameters()).unwrap().0;
        for program in [printed.with_poison(run.poisoned()), edited, program] {
            assert_eq!(program.eval(run.arguments()).unwrap(), run.expected(), "{run}\n{program}");
        }
    }
}

#[test]
fn undefined_behaviour_counts_only_on_the_path_that_is_taken() {
    holds(
        "declare void @use(i8 noundef)
        define i8 @f(i8 %way, i8 %x) {
          switch i8 %way, label %end [ i8 1, label %divide  i8 2, label %never  i8 3, label %assume
                                       i8 4, label %branch  i8 5, label %call  i8 6, label %bit ]
        divide:
          %unused = udiv i8 1, %x
          br label %end
        never:
          unreachable
        assume:
          %small = icmp ult i8 %x, 9
          call void @llvm.assume(i1 %small)
          br label %end
        branch:
          %low = trunc nuw i8 %x to i1
          br i1 %low, label %end, label %end
        call:
          call void @use(i8 %x)
          br label %end
        bit:
          %b = trunc i8 %x to i1
          %q = sdiv i1 %b, true
          br label %end
        end:
          ret i8 7
        }
        ; run: @f(0, 0) == 7
        ; run: @f(0, 1) == 7
        ; run: @f(0, poison) == 7
        ; run: @f(poison, 1) == ub
        ; run: @f(1, 0) == ub
        ; run: @f(1, 1) == 7
        ; run: @f(2, 1) == ub
        ; run: @f(3, 8) == 7
        ; run: @f(3, 9) == ub
        ; run: @f(4, 1) == 7
        ; run: @f(4, 2) == ub
        ; run: @f(5, poison) == ub
        ; run: @f(6, 1) == ub",
    );
}

#[test]
fn a_branch_on_frozen_poison_goes_either_way() {
    holds(
        "define { i8, i8 } @f(i1 %c) {
          %frozen = freeze i1 %c
          br i1 %frozen, label %one, label %end
        one:
          br label %end
        end:
          %r = phi { i8, i8 } [ { i8 1, i8 3 }, %one ], [ { i8 2, i8 3 }, %0 ]
          ret { i8, i8 } %r
        }
        ; run: @f(1) == {1, 3}
        ; run: @f(poison) == {unspecified, 3}",
    );
}

#[test]
fn poison_stays_in_its_lane() {
    holds(
        "define <2 x i16> @cast(<4 x i8> %v) {
          %r = bitcast <4 x i8> %v to <2 x i16>
          ret <2 x i16> %r
        }
        define <3 x i8> @shuffle(<2 x i8> %v, i2 %at) {
          %w = insertelement <2 x i8> %v, i8 9, i2 %at
          %r = shufflevector <2 x i8> %w, <2 x i8> splat (i8 5), <3 x i32> <i32 1, i32 poison, i32 2>
          ret <3 x i8> %r
        }
        define i8 @reduce(i3 %a) {
          %m = bitcast i3 %a to <3 x i1>
          %s = sext <3 x i1> %m to <3 x i8>
          %r = call i8 @llvm.vector.reduce.mul.v3i8(<3 x i8> %s)
          ret i8 %r
        }
        ; run: @cast(<1, 2, poison, 4>) == <0x201, poison>
        ; run: @shuffle(<2 x i8> <i8 poison, i8 2>, 0) == <2, poison, 5>
        ; run: @shuffle(<1, 2>, 1) == <9, poison, 5>
        ; run: @shuffle(<1, 2>, 2) == <poison, poison, 5>
        ; run: @reduce(7) == 0xff",
    );
}

#[test]
fn memory_has_bounds_and_starts_undefined() {
    holds(
        r#"@digits = private constant [4 x i8] c"\01\02\03\04"
        define void @index(ptr sret([2 x i8]) %out, ptr byval([2 x i8]) %in, i8 %at, i1 %which) {
          %own = alloca [4 x i8]
          call void @llvm.memcpy.p0.p0.i64(ptr %own, ptr %in, i64 2, i1 false)
          %base = select i1 %which, ptr @digits, ptr %own
          %place = getelementptr inbounds i8, ptr %base, i8 %at
          %byte = load i8, ptr %place
          store i8 %byte, ptr %out
          ret void
        }
        define i32 @fill(i8 %length) {
          %word = alloca i32
          store i32 0, ptr %word
          call void @llvm.memset.p0.i8(ptr %word, i8 7, i8 %length, i1 false)
          %r = load i32, ptr %word
          ret i32 %r
        }
        define i8 @neighbour(i1 %c, i8 %x) {
          %pair = alloca i16
          store i16 5, ptr %pair
          br i1 %c, label %spoil, label %end
        spoil:
          %high = getelementptr i8, ptr %pair, i64 1
          store i8 %x, ptr %high
          br label %end
        end:
          %r = load i8, ptr %pair
          ret i8 %r
        }
        ; run: @index([8, poison], 0, 0) == [8, unspecified]
        ; run: @index([8, poison], 1, 0) == [poison, unspecified]
        ; run: @index([8, 9], 2, 0) == unspecified
        ; run: @index([8, 9], 3, 1) == [4, unspecified]
        ; run: @index([8, 9], 4, 1) == ub
        ; run: @index([8, 9], -1, 0) == ub
        ; run: @fill(0) == 0
        ; run: @fill(3) == 0x070707
        ; run: @fill(5) == ub
        ; run: @neighbour(1, poison) == 5"#,
    );
}

const COUNT: &str = "define i32 @count(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %end
end:
  %r = udiv i32 %next, %n
  ret i32 %i
}";

#[test]
fn an_input_past_the_loop_bound_is_not_evaluated() {
    let number = |it| Value::from_u64(Width::new(32).unwrap(), it);
    let stated = format!("; loop-bound: 9\n{COUNT}");
    for (text, option, bound) in [(COUNT, None, 64), (&stated, None, 9), (&stated, Some(3), 3)] {
        let case = Case::parse_exact(text, option).unwrap();
        let inputs = Batch::of_rows([number(0).width()], [[number(bound)], [number(bound + 1)]]);
        let outcomes = case.programs()[0].eval_batch(&inputs).unwrap();
        assert_eq!(outcomes.row(0), [Outcome::Value(number(bound))]);
        assert!(!outcomes.is_unfinished(0) && outcomes.is_unfinished(1) && !outcomes.is_ub(1));
    }
}

#[test]
fn a_program_grows_in_proportion_to_its_loop_and_to_its_text() {
    let ops = |text: &str, bound| {
        Case::parse_exact(text, Some(bound)).unwrap().programs()[0].instructions().len()
    };
    assert!((9 * ops(COUNT, 500)..=10 * ops(COUNT, 500)).contains(&ops(COUNT, 5000)));
    let block = |n| {
        format!("b{n}:\n%c{n} = icmp eq i32 %a, {n}\nbr i1 %c{n}, label %end, label %b{}\n", n + 1)
    };
    let blocks: String = (0..50_000).map(block).collect();
    let long = format!("define i32 @f(i32 %a) {{\n{blocks}b50000:\nret i32 1\nend:\nret i32 2\n}}");
    assert!(ops(&long, 0) < 600_000);
}

#[test]
fn what_cannot_be_exact_is_refused_with_the_cause() {
    for (parameters, body, cause) in [
        ("ptr %p", "%r = load i8, ptr %p", "neither `byval` nor `sret`"),
        ("", "%r = call i8 @other()", "what `@other` does is not known"),
        ("", "%p = alloca i16\nstore i9 1, ptr %p\n%r = load i8, ptr %p", "as another type"),
        (
            "i1 %c",
            "br i1 %c, label %a, label %b\na:\nbr label %b\nb:\nbr i1 %c, label %a, label %e\ne:\n%r = add i8 1, 1",
            "several entries",
        ),
        (
            "i1 %c",
            "br i1 %c, label %a, label %b\na:\n%r = add i8 1, 1\nbr label %b\nb:",
            "not defined before this use",
        ),
        ("", "%r = call fastcc i8 @other()", "in different ways"),
        ("<1 x i8> %r", "%r = add i8 1, 1", "defined twice"),
        ("", "%p = alloca [9999999 x i8]\n%r = add i8 1, 1", "at most 1 MiB"),
    ] {
        let text =
            format!("declare i8 @other()\ndefine i8 @f({parameters}) {{\n{body}\nret i8 %r\n}}");
        let error = Case::parse_exact(&text, None).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn pointers_just_before_an_object_are_below_it_and_a_noreturn_call_must_not_return() {
    holds(
        "define i1 @below(i64 %at) {
          %start = alloca [4 x i8]
          %moved = getelementptr i8, ptr %start, i64 %at
          %r = icmp ult ptr %moved, %start
          ret i1 %r
        }
        define i1 @promise() {
          %r = call i1 @below(i64 0) noreturn
          ret i1 %r
        }
        ; run: @below(-1) == 1
        ; run: @below(4) == 0
        ; run: @below(0x7000000000000000) == unspecified
        ; run: @promise() == ub",
    );
}
