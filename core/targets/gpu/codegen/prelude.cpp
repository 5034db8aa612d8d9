#include "core/targets/gpu/codegen/kernels.h"

namespace offload::gpu {

// `op_NAME` is the ir::Function of that name. Like it, each is defined for every operand.
std::string_view prelude() {
  return R"(
using i1 = bool;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using f32 = float;
using f64 = double;
using u64 = unsigned long long;

#define INLINE __device__ __forceinline__
#define GENERIC template <class T> INLINE

template <class To, class From> INLINE To bit_cast(From x) { To y; memcpy(&y, &x, sizeof y); return y; }
INLINE u64 zero_extend(i1 x) { return x; }
GENERIC u64 zero_extend(T x) { return u64(x) & (~0ull >> (64 - 8 * sizeof x)); }
GENERIC T clamp(T x, T most) { return x < 0 ? 0 : x > most ? most : x; }

GENERIC T op_add(T a, T b) { return T(u64(a) + u64(b)); }
GENERIC T op_sub(T a, T b) { return T(u64(a) - u64(b)); }
GENERIC T op_mul(T a, T b) { return T(u64(a) * u64(b)); }
GENERIC T op_neg(T a) { return T(0 - u64(a)); }
GENERIC T op_div(T a, T b) { return b == 0 ? T(-1) : b == -1 ? op_neg(a) : T(a / b); }
GENERIC T op_rem(T a, T b) { return b == 0 ? a : b == -1 ? T(0) : T(a % b); }
GENERIC T op_max(T a, T b) { return a < b ? b : a; }
GENERIC T op_min(T a, T b) { return a < b ? a : b; }
GENERIC T op_udiv(T a, T b) { return b == 0 ? T(-1) : T(zero_extend(a) / zero_extend(b)); }
GENERIC T op_urem(T a, T b) { return b == 0 ? a : T(zero_extend(a) % zero_extend(b)); }
GENERIC i1 op_ult(T a, T b) { return zero_extend(a) < zero_extend(b); }
GENERIC i1 op_ule(T a, T b) { return zero_extend(a) <= zero_extend(b); }
GENERIC T op_umax(T a, T b) { return op_ult(a, b) ? b : a; }
GENERIC T op_umin(T a, T b) { return op_ult(a, b) ? a : b; }
GENERIC T op_shl(T a, T b) { return zero_extend(b) < 8 * sizeof a ? T(u64(a) << b) : T(0); }
GENERIC T op_lshr(T a, T b) { return zero_extend(b) < 8 * sizeof a ? T(zero_extend(a) >> b) : T(0); }
GENERIC T op_ashr(T a, T b) { return T(a >> op_umin(b, T(8 * sizeof a - 1))); }
GENERIC T op_popcount(T a) { return T(__popcll(zero_extend(a))); }
GENERIC T op_clz(T a) { return T(__clzll(zero_extend(a)) - (64 - 8 * sizeof a)); }
GENERIC T op_and(T a, T b) { return T(a & b); }
GENERIC T op_or(T a, T b) { return T(a | b); }
GENERIC T op_xor(T a, T b) { return T(a ^ b); }
GENERIC T op_not(T a) { return T(~a); }
INLINE i1 op_not(i1 a) { return !a; }
GENERIC i1 op_eq(T a, T b) { return a == b; }
GENERIC i1 op_lt(T a, T b) { return a < b; }
GENERIC i1 op_le(T a, T b) { return a <= b; }
GENERIC T op_select(i1 c, T a, T b) { return c ? a : b; }

#define UNARY(T, name, function) INLINE T op_##name(T a) { return function(a); }
#define BINARY(T, name, value) INLINE T op_##name(T a, T b) { return value; }
#define FLOAT(T, Bits, f) \
  BINARY(T, add, a + b) BINARY(T, sub, a - b) BINARY(T, mul, a * b) BINARY(T, div, a / b) \
  BINARY(T, rem, fmod##f(a, b)) BINARY(T, atan2, atan2##f(a, b)) BINARY(T, pow, pow##f(a, b)) \
  BINARY(T, max, a == b ? bit_cast<T>(bit_cast<Bits>(a) & bit_cast<Bits>(b)) : a > b || a != a ? a : b) \
  BINARY(T, min, a == b ? bit_cast<T>(bit_cast<Bits>(a) | bit_cast<Bits>(b)) : a < b || a != a ? a : b) \
  UNARY(T, neg, -) UNARY(T, abs, fabs##f) UNARY(T, floor, floor##f) UNARY(T, ceil, ceil##f) UNARY(T, round, rint##f) \
  UNARY(T, sqrt, sqrt##f) UNARY(T, exp, exp##f) UNARY(T, expm1, expm1##f) UNARY(T, log, log##f) \
  UNARY(T, log1p, log1p##f) UNARY(T, sin, sin##f) UNARY(T, cos, cos##f) UNARY(T, tan, tan##f) UNARY(T, tanh, tanh##f) \
  INLINE T op_muladd(T a, T b, T c) { return fma##f(a, b, c); }
FLOAT(f32, i32, f)
FLOAT(f64, i64, )

// Folds a value from each thread of a team, and gives all of them the total. A team of over a warp is the whole block.
template <int team, class T, class F> INLINE T fold_team(T x, F f) {
  for (int distance = 16; distance > 0; distance /= 2) x = f(x, T(__shfl_xor_sync(~0u, +x, distance)));
  if (team == 32) return x;
  __shared__ T totals[team / 32];
  totals[threadIdx.x / 32] = x;
  __syncthreads();
  x = totals[0];
  for (int warp = 1; warp < team / 32; ++warp) x = f(x, totals[warp]);
  return x;
}
)";
}

}  // namespace offload::gpu
