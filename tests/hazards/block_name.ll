; llc prints this label in MIR, and cannot read it back.
define i64 @f(i64 %a) {
"then branch":
  ret i64 %a
}
