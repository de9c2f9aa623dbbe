# A `lanes` value holds one number for each of LANES independent chains, in one vector register.
# Cython takes it for a double, so a sampler reads as if it ran one chain. It must not branch on
# such a value, and must `splat` a plain number before it assigns or passes it.
#
# The compiler may regroup sums and products, and may or may not fuse them. Wherever the order of
# the steps decides the result, `opaque` must pin it.
from libc.math cimport M_LN2, M_LOG2E
from libc.stdint cimport uint64_t


cdef extern from *:
    """
    #include <math.h>
    #include <stdint.h>
    #if defined(__AVX512F__)
    #define LANES 8
    #define MVEC(name) _ZGVeN8v_##name
    #elif defined(__AVX2__)
    #define LANES 4
    #define MVEC(name) _ZGVdN4v_##name
    #else
    #define LANES 2
    #define MVEC(name) _ZGVbN2v_##name
    #endif

    #ifdef __GNUC__
    typedef double lanes __attribute__((vector_size(8 * LANES), may_alias));
    typedef uint64_t lane_bits __attribute__((vector_size(8 * LANES), may_alias));
    static inline lanes if_less(lanes a, lanes b, lanes yes, lanes no) {
        lane_bits less = (lane_bits)(a < b);
        return (lanes)((less & (lane_bits)yes) | (~less & (lane_bits)no));
    }
    #if defined(__x86_64__)
    #define LANES_PLACE "+v"
    #elif defined(__aarch64__)
    #define LANES_PLACE "+w"
    #else
    #define LANES_PLACE "+m"
    #endif
    static inline lanes opaque(lanes x) { __asm__("" : LANES_PLACE(x)); return x; }
    #else
    #undef LANES
    #define LANES 1
    typedef double lanes;
    typedef uint64_t lane_bits;
    static inline lanes if_less(lanes a, lanes b, lanes yes, lanes no) { return a < b ? yes : no; }
    static inline lanes opaque(lanes x) { volatile lanes kept = x; return kept; }
    #endif
    typedef union { lanes number; lane_bits bits; } lane_union;
    static inline lanes from_bits(lane_bits bits) { return (lane_union){.bits = bits}.number; }
    static inline lane_bits to_bits(lanes x) { return (lane_union){.number = x}.bits; }
    static inline lanes splat(double x) { return x - (lanes){0}; }

    #define BY_LANE(name) static inline lanes lanes_##name(lanes x) { \\
        for (int i = 0; i < LANES; i++) ((double *)&x)[i] = name(((double *)&x)[i]); \\
        return x; }
    #ifdef OCC_LIBMVEC
    #define AT_ONCE(name) __attribute__((const)) lanes MVEC(name)(lanes); \\
        static inline lanes lanes_##name(lanes x) { return MVEC(name)(x); }
    #else
    #define AT_ONCE BY_LANE
    #endif
    AT_ONCE(log) AT_ONCE(cos) BY_LANE(sqrt)
    """
    enum: LANES
    ctypedef double lanes
    ctypedef uint64_t lane_bits
    lanes splat(double x) noexcept nogil
    lanes from_bits(lane_bits bits) noexcept nogil
    lane_bits to_bits(lanes x) noexcept nogil
    # `yes` in the lanes where a < b, and `no` in the rest, which include those that hold a NaN.
    lanes if_less(lanes a, lanes b, lanes yes, lanes no) noexcept nogil
    # The same value, but the compiler cannot see how it was made, and so cannot regroup across it.
    # Under gcc and clang it takes no instruction.
    lanes opaque(lanes x) noexcept nogil
    lanes log "lanes_log"(lanes x) noexcept nogil
    lanes cos "lanes_cos"(lanes x) noexcept nogil
    lanes sqrt "lanes_sqrt"(lanes x) noexcept nogil


cdef inline lanes least(lanes a, lanes b) noexcept nogil:
    return if_less(a, b, a, b)


cdef inline lanes most(lanes a, lanes b) noexcept nogil:
    return if_less(b, a, a, b)


cdef inline lanes magnitude(lanes x) noexcept nogil:
    return most(x, -x)


cdef inline lanes clamp(lanes x, double limit) noexcept nogil:
    return least(most(x, splat(-limit)), splat(limit))


cdef inline lanes exp(lanes x) noexcept nogil:
    """Good to about 1e-13. A call to the maths library would spill every vector register."""
    cdef int k
    # Narrow enough that a product of two neither overflows nor falls among the slow subnormals.
    x = opaque(clamp(x, 300))
    # The sum's last bits are the exponent of the nearest power of two.
    cdef double shift = 2.0**52 + 1023
    cdef lane_bits exponent = to_bits(x * M_LOG2E + shift) & <uint64_t>0x7FF
    # Two numbers near 2^52 cancel here. Were each multiplied by ln 2 first, no digit would be left.
    cdef lanes doublings = opaque(from_bits(exponent | <uint64_t>0x4330000000000000ULL) - shift)
    x -= doublings * M_LN2
    # Taylor's series for what is left, in two halves that can be worked at once.
    cdef double coefficient = 1.0 / 39916800  # 1 / 11!
    cdef lanes odd = splat(coefficient), even = splat(11 * coefficient)
    for k in range(11, 1, -2):
        coefficient *= k * (k - 1)
        odd = odd * (x * x) + coefficient
        even = even * (x * x) + (k - 2) * coefficient
    return (even + x * odd) * from_bits(exponent << 52)


cdef inline lanes uniform_at(lane_bits key, uint64_t position) noexcept nogil:
    """SplitMix64 (Steele et al. 2014), inside (0, 1). It has no state, so any order serves."""
    cdef lane_bits bits = key + position * <uint64_t>0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * <uint64_t>0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * <uint64_t>0x94D049BB133111EBULL
    bits = bits ^ (bits >> 31)
    # The 1 must go before anything multiplies it, or a small draw loses its digits.
    return opaque(from_bits((bits >> 12) | <uint64_t>0x3FF0000000000001ULL) - 1.0)
