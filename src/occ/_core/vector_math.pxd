# exp and log, declared so that gcc calls glibc's vector versions from loops.
cdef extern from *:
    """
    #include <math.h>
    #ifdef OCC_LIBMVEC
    __attribute__((simd("notinbranch"))) double exp(double);
    __attribute__((simd("notinbranch"))) double log(double);
    __attribute__((simd("notinbranch"))) float expf(float);
    __attribute__((simd("notinbranch"))) float logf(float);
    #endif
    """
    double exp(double x) noexcept nogil
    double log(double x) noexcept nogil
    double sqrt(double x) noexcept nogil
    float expf(float x) noexcept nogil
    float logf(float x) noexcept nogil
    float sqrtf(float x) noexcept nogil


# Each of these is one instruction, and turns a NaN x into the limit.
cdef inline double larger(double x, double limit) noexcept nogil:
    return x if x > limit else limit


cdef inline double smaller(double x, double limit) noexcept nogil:
    return x if x < limit else limit


cdef inline double clamp(double x, double low, double high) noexcept nogil:
    return smaller(larger(x, low), high)
