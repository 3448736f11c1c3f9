; The first register of a list must be among the first sixteen, and only its class says so.

target triple = "aarch64-linux-gnu"

define <8 x i16> @f(ptr %p) {
  %list = call { <8 x i16>, <8 x i16> } @llvm.aarch64.neon.ld2.v8i16.p0(ptr %p)
  %first = extractvalue { <8 x i16>, <8 x i16> } %list, 0
  %second = extractvalue { <8 x i16>, <8 x i16> } %list, 1
  call void asm sideeffect "", "~{v0},~{v1},~{v2},~{v3},~{v4},~{v5},~{v6},~{v7},~{v8},~{v9},~{v10},~{v11},~{v12},~{v13},~{v14},~{v15}"()
  %product = call <8 x i16> asm "mul $0.8h, $1.8h, $2.h[0]", "=w,w,x"(<8 x i16> %second, <8 x i16> %first)
  ret <8 x i16> %product
}
