// Attributes for inner loops.
#ifndef HN_BASE_INLINE_H
#define HN_BASE_INLINE_H

#define INLINE static inline __attribute__((always_inline))

// Built twice, and chosen at load time, which ThreadSanitizer cannot start a program with.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define CLONED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define CLONED
#endif

#endif
