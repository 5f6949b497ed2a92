; What a code generator may call in place of an instruction. DOUBLE takes two registers.

define { DOUBLE, DOUBLE } @__aeabi_uldivmod(DOUBLE %a, DOUBLE %b) noinline {
entry:
  br label %step
step:
  %count = phi DOUBLE [ 1, %entry ], [ %count.next, %step ]
  %quotient = phi DOUBLE [ %a, %entry ], [ %quotient.next, %step ]
  %rest = phi DOUBLE [ 0, %entry ], [ %rest.next, %step ]
  %top = icmp slt DOUBLE %quotient, 0
  %overflows = icmp slt DOUBLE %rest, 0
  %bit = zext i1 %top to DOUBLE
  %doubled = shl DOUBLE %rest, 1
  %partial = or DOUBLE %doubled, %bit
  %large = icmp uge DOUBLE %partial, %b
  %fits = or i1 %large, %overflows
  %less = sub DOUBLE %partial, %b
  %rest.next = select i1 %fits, DOUBLE %less, DOUBLE %partial
  %digit = zext i1 %fits to DOUBLE
  %shifted = shl DOUBLE %quotient, 1
  %quotient.next = or DOUBLE %shifted, %digit
  %count.next = shl DOUBLE %count, 1
  %more = icmp ne DOUBLE %count.next, 0
  br i1 %more, label %step, label %end
end:
  %first = insertvalue { DOUBLE, DOUBLE } poison, DOUBLE %quotient.next, 0
  %both = insertvalue { DOUBLE, DOUBLE } %first, DOUBLE %rest.next, 1
  ret { DOUBLE, DOUBLE } %both
}

define { DOUBLE, DOUBLE } @__aeabi_ldivmod(DOUBLE %a, DOUBLE %b) noinline {
  %a.size = call DOUBLE @limbwise.signed(DOUBLE %a, DOUBLE %a)
  %b.size = call DOUBLE @limbwise.signed(DOUBLE %b, DOUBLE %b)
  %sizes = call { DOUBLE, DOUBLE } @__aeabi_uldivmod(DOUBLE %a.size, DOUBLE %b.size)
  %quotient.size = extractvalue { DOUBLE, DOUBLE } %sizes, 0
  %rest.size = extractvalue { DOUBLE, DOUBLE } %sizes, 1
  %signs = xor DOUBLE %a, %b
  %quotient = call DOUBLE @limbwise.signed(DOUBLE %quotient.size, DOUBLE %signs)
  %rest = call DOUBLE @limbwise.signed(DOUBLE %rest.size, DOUBLE %a)
  %first = insertvalue { DOUBLE, DOUBLE } poison, DOUBLE %quotient, 0
  %both = insertvalue { DOUBLE, DOUBLE } %first, DOUBLE %rest, 1
  ret { DOUBLE, DOUBLE } %both
}

; Negates the value if the sign is negative.
define internal DOUBLE @limbwise.signed(DOUBLE %value, DOUBLE %sign) {
  %is.negative = icmp slt DOUBLE %sign, 0
  %negated = sub DOUBLE 0, %value
  %result = select i1 %is.negative, DOUBLE %negated, DOUBLE %value
  ret DOUBLE %result
}

define DOUBLE @__udivMODE(DOUBLE %a, DOUBLE %b) {
  %both = call { DOUBLE, DOUBLE } @__aeabi_uldivmod(DOUBLE %a, DOUBLE %b)
  %result = extractvalue { DOUBLE, DOUBLE } %both, 0
  ret DOUBLE %result
}

define DOUBLE @__umodMODE(DOUBLE %a, DOUBLE %b) {
  %both = call { DOUBLE, DOUBLE } @__aeabi_uldivmod(DOUBLE %a, DOUBLE %b)
  %result = extractvalue { DOUBLE, DOUBLE } %both, 1
  ret DOUBLE %result
}

define DOUBLE @__divMODE(DOUBLE %a, DOUBLE %b) {
  %both = call { DOUBLE, DOUBLE } @__aeabi_ldivmod(DOUBLE %a, DOUBLE %b)
  %result = extractvalue { DOUBLE, DOUBLE } %both, 0
  ret DOUBLE %result
}

define DOUBLE @__modMODE(DOUBLE %a, DOUBLE %b) {
  %both = call { DOUBLE, DOUBLE } @__aeabi_ldivmod(DOUBLE %a, DOUBLE %b)
  %result = extractvalue { DOUBLE, DOUBLE } %both, 1
  ret DOUBLE %result
}

define ptr @memcpy(ptr %to, ptr %from, WORD %size) {
entry:
  br label %test
test:
  %at = phi WORD [ 0, %entry ], [ %next, %copy ]
  %more = icmp ult WORD %at, %size
  br i1 %more, label %copy, label %end
copy:
  %source = getelementptr i8, ptr %from, WORD %at
  %target = getelementptr i8, ptr %to, WORD %at
  %byte = load volatile i8, ptr %source
  store volatile i8 %byte, ptr %target
  %next = add WORD %at, 1
  br label %test
end:
  ret ptr %to
}
