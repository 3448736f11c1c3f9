; Registers that no description has, since nothing but assembly names them.

target triple = "x86_64-linux-gnu"

define i64 @f(i64 %x) {
  %old = call i64 asm sideeffect "mov %cr3, $0", "=r,~{cr3},~{dr0},~{tmm0}"()
  %sum = add i64 %old, %x
  ret i64 %sum
}
