// Marks the parts of a program that census should count. For C and C++; there is nothing to link.
//
// Each marker is one NOP, and CENSUS_REGION_BEGIN also loads its name's address. The compiler moves no memory access
// across one. They vanish if CENSUS_NO_MARKERS is defined, and on processors other than x86-64.
#pragma once

#if defined(__x86_64__) && !defined(CENSUS_NO_MARKERS)
#define CENSUS_MARK_(last_byte) __asm__ __volatile__(".byte 0x0f, 0x1f, " #last_byte : : : "memory")
#define CENSUS_NAMED_MARK_(name) __asm__ __volatile__(".byte 0x0f, 0x1f, 0xf0" : : "a"(name) : "memory")
#define CENSUS_SSC_MARK(tag) __asm__ __volatile__(".byte 0x64, 0x67, 0x90" : : "b"(tag) : "memory")
#else
#define CENSUS_MARK_(last_byte) ((void)0)
#define CENSUS_NAMED_MARK_(name) ((void)(name))
#define CENSUS_SSC_MARK(tag) ((void)(tag))
#endif

// Begin and end a numbered region of this thread.
#define CENSUS_START() CENSUS_MARK_(0xf3)
#define CENSUS_STOP() CENSUS_MARK_(0xf4)
// Ends this thread's region, and begins the next.
#define CENSUS_EMIT() CENSUS_MARK_(0xf5)
// Discards what this thread has counted since its last CENSUS_EMIT.
#define CENSUS_ZERO() CENSUS_MARK_(0xf6)

// All stretches with one name add up to one region. They nest, and the innermost gets the counts. The name is copied.
#define CENSUS_REGION_BEGIN(name)            \
  do {                                       \
    const char *const census_name_ = (name); \
    CENSUS_NAMED_MARK_(census_name_);        \
  } while (0)
#define CENSUS_REGION_END() CENSUS_MARK_(0xf1)

// A declaration that begins a named region, which ends with the enclosing block, however that is left. In C, that
// excludes longjmp.
#define CENSUS_REGION(name) CENSUS_REGION_AT_(name, __COUNTER__)
#define CENSUS_REGION_AT_(name, number) CENSUS_REGION_AS_(name, number)
#define CENSUS_REGION_AS_(name, number) \
  const char census_region_##number __attribute__((cleanup(census_region_end_), unused)) = census_region_begin_(name)

static __inline__ __attribute__((always_inline)) char census_region_begin_(const char *name) {
  CENSUS_NAMED_MARK_(name);
  return 0;
}

static __inline__ __attribute__((always_inline)) void census_region_end_(const char *variable) {
  (void)variable;
  CENSUS_REGION_END();
}
