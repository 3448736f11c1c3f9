"""Matrix kernels in Triton. Prints the LLVM IR of one, and needs no GPU.

triton_kernels.py KERNEL PROCESSOR NAME=NUMBER...
"""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def gemm(a, b, c_out, m, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    depths = tl.arange(0, K)
    a += rows[:, None] * k + depths[None, :]
    b += columns[None, :] * k + depths[:, None]
    sums = tl.zeros((M, N), tl.float32)
    for start in range(0, k, K):
        left = tl.load(a + start, mask=depths[None, :] < k - start, other=0.0)
        right = tl.load(b + start, mask=depths[:, None] < k - start, other=0.0)
        sums = tl.dot(left, right, sums)
    is_inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c_out + rows[:, None] * n + columns[None, :], sums.to(tl.float16), mask=is_inside)


@triton.jit
def fp8_gemm(
    a_fp8, b_fp8, scales_f32, c_out, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr
):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    depths = tl.arange(0, K)
    a_fp8 += rows[:, None] * k + depths[None, :]
    b_fp8 += columns[None, :] * k + depths[:, None]
    sums = tl.zeros((M, N), tl.float32)
    for start in range(0, k, K):
        scales = tl.load(scales_f32 + start // K * n + rows)
        sums += tl.dot(tl.load(a_fp8 + start), tl.load(b_fp8 + start)) * scales[:, None]
    tl.store(c_out + rows[:, None] * n + columns[None, :], sums.to(tl.float16))


@triton.jit
def attention(q, keys, values, o_out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    head = tl.arange(0, K)
    queries = tl.load(q + rows[:, None] * K + head[None, :])
    highest = tl.full((M,), float("-inf"), tl.float32)
    total = tl.zeros((M,), tl.float32)
    outs = tl.zeros((M, K), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * M, N):
        columns = start + tl.arange(0, N)
        scores = tl.dot(queries, tl.load(keys + columns[None, :] * K + head[:, None])) * 0.18
        scores = tl.where(rows[:, None] >= columns[None, :], scores, -1e6)
        peak = tl.maximum(highest, tl.max(scores, 1))
        weights = tl.exp2(scores - peak[:, None])
        correction = tl.exp2(highest - peak)
        total = total * correction + tl.sum(weights, 1)
        tile = tl.load(values + columns[:, None] * K + head[None, :])
        outs = tl.dot(weights.to(tl.float16), tile, outs * correction[:, None])
        highest = peak
    tl.store(o_out + rows[:, None] * K + head[None, :], (outs / total[:, None]).to(tl.float16))


@triton.jit
def attention_backward(
    q,
    keys,
    values,
    slopes,
    rows_f32,
    k_out,
    v_out,
    n,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
):
    columns = tl.program_id(0) * N + tl.arange(0, N)
    head = tl.arange(0, K)
    own = columns[:, None] * K + head[None, :]
    own_keys, own_values = tl.load(keys + own), tl.load(values + own)
    d_keys, d_values = tl.zeros((N, K), tl.float32), tl.zeros((N, K), tl.float32)
    for start in range(0, n, M):
        rows = start + tl.arange(0, M)
        queries = tl.load(q + rows[None, :] * K + head[:, None])
        slope = tl.load(slopes + rows[:, None] * K + head[None, :])
        weights = tl.exp2(tl.dot(own_keys, queries) - tl.load(rows_f32 + rows)[None, :])
        d_values = tl.dot(weights.to(tl.float16), slope, d_values)
        d_weights = tl.dot(own_values, tl.trans(slope))
        d_scores = weights * (d_weights - tl.load(rows_f32 + n + rows)[None, :])
        d_keys = tl.dot(d_scores.to(tl.float16), tl.trans(queries), d_keys)
    tl.store(k_out + own, (d_keys * 0.125).to(tl.float16))
    tl.store(v_out + own, d_values.to(tl.float16))


@triton.jit
def norm(x, residual, gains, y_out, m, N: tl.constexpr):
    columns = tl.arange(0, N)
    gain = tl.load(gains + columns).to(tl.float32)
    for row in range(tl.program_id(0), m, tl.num_programs(0)):
        at = row * N + columns
        sums = tl.load(x + at).to(tl.float32) + tl.load(residual + at).to(tl.float32)
        scale = tl.rsqrt(tl.sum(sums * sums, 0) / N + 1e-5)
        tl.store(y_out + at, (sums * scale * gain).to(tl.float16))


def type_of(name, processor):
    """What a parameter's name says that it is."""
    if name.isupper():
        return "constexpr"
    if name in ("m", "n", "k"):
        return "i32"
    fp8 = "*fp8e4b8" if processor == "gfx942" else "*fp8e4nv"
    return {"fp8": fp8, "f32": "*fp32"}.get(name.split("_")[-1], "*fp16")


def compiled(name, processor, *settings):
    kernel = globals()[name]
    numbers = {key: int(number) for key, number in (it.split("=") for it in settings)}
    sizes = {key: number for key, number in numbers.items() if key in kernel.arg_names}
    options = {key: number for key, number in numbers.items() if not key.isupper()}
    signature = {it: type_of(it, processor) for it in kernel.arg_names}
    # As for PyTorch's tensors: aligned, and small enough for buffer instructions.
    facts = {
        (position,): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * kind.startswith("*")
        for position, kind in enumerate(signature.values())
        if kind != "constexpr"
    }
    source = triton.compiler.ASTSource(kernel, signature, sizes, facts)
    target = GPUTarget("hip", processor, 64 if processor.startswith("gfx9") else 32)
    return triton.compile(source, target, options)


if __name__ == "__main__":
    print(compiled(*sys.argv[1:]).asm["llir"])
