; WGSL sets a variable without an initialiser to zero each time that its declaration is reached. In
; Chromium 156 and Firefox ESR 153, one in a loop keeps its value from the last pass.
; lowering: zero=implicit

define i129 @product(i129 %a, i129 %b) {
  %r = mul i129 %a, %b
  ret i129 %r
}
; run: @product(-1, -1) == 1
