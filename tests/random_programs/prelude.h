// What a random program calls, for NVRTC, for clang in HIP mode without headers, and for the CPU.
// A warp is 32 lanes everywhere. `m` names the lanes of this warp that make the same call.
typedef unsigned char u8;
typedef signed char s8;
typedef unsigned short u16;
typedef short s16;
typedef unsigned u32;
typedef int s32;
typedef unsigned long long u64;
typedef long long s64;
typedef float f32;
typedef double f64;
struct alignas(16) u32x4 { u32 x, y, z, w; };
enum { THREADS = 64, GROUPS = 2, INPUT_WORDS = 256, RESULTS = 16, TOTALS = 8 };

#if defined(__CUDACC_RTC__)
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void
#define INLINE static __device__ __forceinline__
#define CALLED static __device__ __noinline__
#define SHARED __shared__
#define TABLE __constant__
#define THREAD threadIdx.x
#define GROUP blockIdx.x
INLINE u32 bits(f32 x) { return __float_as_uint(x); }
INLINE u64 bits(f64 x) { return __double_as_longlong(x); }
INLINE u32 ones(u32 x) { return __popc(x); }
INLINE u32 leading(u32 x) { return __clz(x); }
INLINE u32 reversed(u32 x) { return __brev(x); }
INLINE u32 trailing(u32 x) { return __ffs(x); }
INLINE u16 narrowed(f32 x) { u16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)); return h; }
INLINE f32 widened(u16 h) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)); return x; }
INLINE u16 half_sum(u16 x, u16 y) { asm("add.rn.f16 %0, %0, %1;" : "+h"(x) : "h"(y)); return x; }
INLINE u16 half_product(u16 x, u16 y) { asm("mul.rn.f16 %0, %0, %1;" : "+h"(x) : "h"(y)); return x; }
INLINE u32 atomic_replace(u32* p, u32 old, u32 v) { return atomicCAS(p, old, v); }
INLINE void barrier() { __syncthreads(); }
INLINE u32 lanes_with(u32 m, bool p) { return __ballot_sync(m, p) & m; }
INLINE u32 pull(u32 m, u32 v, u32 lane) { return __shfl_sync(m, v, lane); }
#define ATOMIC(name, type, nvidia, amd, result) INLINE type name(type* p, type v) { return nvidia(p, v); }

#else
#define fmaf __builtin_fmaf
#define fma __builtin_fma
#define fabsf __builtin_fabsf
#define floorf __builtin_floorf
#define rintf __builtin_rintf
#define sqrtf __builtin_sqrtf
#define ceilf __builtin_ceilf
#define truncf __builtin_truncf
#define copysignf __builtin_copysignf
#define fminf __builtin_fminf
#define fmaxf __builtin_fmaxf
#define fabs __builtin_fabs
#define floor __builtin_floor
#define sqrt __builtin_sqrt
#if defined(__AMDGCN__)
#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(THREADS, THREADS))) void
#define INLINE static __attribute__((device, always_inline)) inline
#define CALLED static __attribute__((device, noinline))
#define SHARED __attribute__((shared))
#define TABLE static const __attribute__((constant))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
INLINE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
INLINE u32 reversed(u32 x) { return __builtin_bitreverse32(x); }
// LLVM 22 turns a product that is rounded to a half into x * y + 0, which loses the sign of a zero.
INLINE f32 hidden(f32 x) { asm("" : "+v"(x)); return x; }
#if WAVE == 64
INLINE u32 lanes_with(u32 m, bool p) { return __builtin_amdgcn_ballot_w64(p) >> (THREAD & 32) & m; }
#else
INLINE u32 lanes_with(u32 m, bool p) { return __builtin_amdgcn_ballot_w32(p) & m; }
#endif
INLINE u32 pull(u32, u32 v, u32 lane) { return __builtin_amdgcn_ds_bpermute(4 * ((THREAD & 32) | lane), v); }
#define ATOMIC(name, type, nvidia, amd, result) \
  INLINE type name(type* p, type v) { return __hip_atomic_##amd(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }

#else
#define KERNEL extern "C" void
#define INLINE static inline
#define CALLED static
#define SHARED static
#define TABLE static const
extern u32 THREAD, GROUP;
void barrier();
const u32* meet(u32 m, u32 v);
INLINE f32 hidden(f32 x) { return x; }
INLINE u32 reversed(u32 x) {
  u32 found = 0;
  for (u32 bit = 0; bit < 32; bit++) found |= (x >> bit & 1) << (31 - bit);
  return found;
}
INLINE u32 lanes_with(u32 m, bool p) {
  const u32* all = meet(m, p);
  u32 found = 0;
  for (u32 lane = 0; lane < 32; lane++) found |= (m >> lane & all[lane] & 1) << lane;
  return found;
}
INLINE u32 pull(u32 m, u32 v, u32 lane) { return meet(m, v)[lane]; }
#define ATOMIC(name, type, nvidia, amd, result) INLINE type name(type* p, type v) { type old = *p; *p = result; return old; }
#endif
INLINE u32 bits(f32 x) { return __builtin_bit_cast(u32, x); }
INLINE u64 bits(f64 x) { return __builtin_bit_cast(u64, x); }
INLINE u32 ones(u32 x) { return __builtin_popcount(x); }
INLINE u32 leading(u32 x) { return x ? __builtin_clz(x) : 32; }
INLINE u32 trailing(u32 x) { return __builtin_ffs(x); }
INLINE u16 half_bits(_Float16 x) { return __builtin_bit_cast(u16, x); }
INLINE u16 narrowed(f32 x) { return half_bits(hidden(x)); }
INLINE _Float16 half(u16 h) { return __builtin_bit_cast(_Float16, h); }
INLINE f32 widened(u16 h) { return half(h); }
INLINE u16 half_sum(u16 x, u16 y) { return half_bits(half(x) + half(y)); }
INLINE u16 half_product(u16 x, u16 y) { return half_bits(half(x) * half(y)); }
INLINE u32 atomic_replace(u32* p, u32 old, u32 v) {
  __atomic_compare_exchange_n(p, &old, v, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return old;
}
#endif

ATOMIC(atomic_add, u32, atomicAdd, fetch_add, old + v)
ATOMIC(atomic_xor, u32, atomicXor, fetch_xor, old ^ v)
ATOMIC(atomic_add, u64, atomicAdd, fetch_add, old + v)
ATOMIC(atomic_and, u32, atomicAnd, fetch_and, old & v)
ATOMIC(atomic_or, u32, atomicOr, fetch_or, old | v)
ATOMIC(atomic_max, u32, atomicMax, fetch_max, old > v ? old : v)
ATOMIC(atomic_min, s32, atomicMin, fetch_min, old < v ? old : v)
ATOMIC(atomic_swap, u32, atomicExch, exchange, v)

TABLE u32 table[8] = {3, 0x80000000, 77, 0xffff, 0x12345678, 0, 0xfffffffe, 1};

// These are defined for every operand, so that a program means one thing.
template <class T> INLINE T lesser(T x, T y) { return x < y ? x : y; }
template <class T> INLINE T greater(T x, T y) { return x > y ? x : y; }
template <class T> INLINE T quotient(T x, T y) { return y == 0 || y == (T)-1 ? x : x / y; }
template <class T> INLINE T modulo(T x, T y) { return y == 0 || y == (T)-1 ? x : x % y; }
template <class T> INLINE auto settled(T x) { return x != x ? 1 : bits(x); }
template <class T> INLINE s32 whole(T x) { return x > (T)-2e9 && x < (T)2e9 ? (s32)x : 7; }
template <class T> INLINE u32 natural(T x) { return x > (T)-1 && x < (T)4e9 ? (u32)x : 7; }
template <class T> INLINE s64 long_whole(T x) { return x > (T)-9e18 && x < (T)9e18 ? (s64)x : 7; }
template <class T> INLINE T distance(T x, T y) { return x > y ? x - y : y - x; }
INLINE u32 magnitude(u32 x) { return (s32)x < 0 ? 0 - x : x; }
INLINE u32 capped_sum(u32 x, u32 y) { return x + y < x ? ~0u : x + y; }
INLINE u32 swapped(u32 x) { return x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24; }
INLINE u32 blended(u32 m, u32 x, u32 y) { return (x & m) | (y & ~m); }
INLINE u32 rotated(u32 x, u32 n) { return x << (n & 31) | x >> (-n & 31); }
INLINE u32 shuffled(u32 m, u32 v, u32 lane) { return pull(m, v, m >> (lane & 31) & 1 ? lane & 31 : THREAD & 31); }
CALLED u32 passed_round(u32 m, u32 v) {
  for (u32 step = 1; step < 8; step *= 2) v = v * 3 + shuffled(m, v, THREAD + step);
  return v ^ lanes_with(m, v & 1);
}
