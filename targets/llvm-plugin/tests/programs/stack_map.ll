; One function that only LLVM can allocate, and one that anyone can.

target triple = "x86_64-unknown-linux-gnu"

define i32 @mapped(i32 %count) noinline {
  %rest = sub i32 %count, 1
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 0, i32 %rest)
  ret i32 %rest
}

define i32 @main(i32 %count) {
  %status = call i32 @mapped(i32 %count)
  ret i32 %status
}
