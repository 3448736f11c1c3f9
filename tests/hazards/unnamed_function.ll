; MIR finds a function by its name.
define i64 @0(i64 %a) {
  ret i64 %a
}
