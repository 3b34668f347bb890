// Reading and writing the packed parts of times: histograms, and the calls that were kept.
#pragma once

#include "base/packed.h"
#include "profile/profile.h"

enum { PROFILE_MAX_ARGUMENTS = 64 };

// How many spans took about this long. A histogram is a sequence of them, by rising time.
typedef struct {
  uint64_t time_ns;
  uint64_t count;
} TimeBucket;

static inline void bucket_pack(Packer *packer, TimeBucket bucket) {
  pack_number(packer, bucket.time_ns);
  pack_number(packer, bucket.count);
}

static inline bool bucket_unpack(Unpacker *unpacker, TimeBucket *bucket) {
  if (unpack_done(unpacker)) return false;
  bucket->time_ns = unpack_number(unpacker);
  bucket->count = unpack_number(unpacker);
  return !unpacker->failed;
}

typedef struct {
  uint32_t function;
  uint32_t depth;  // how many timed calls it is inside
  bool returned;   // else its figures stop where its thread or region did
  // By the wall clock, census's own cost included, so that calls nest and threads line up. The run starts at 0.
  uint64_t start_ns, elapsed_ns;
  uint64_t time_ns, self_time_ns;
  uint64_t instructions;  // inclusive
  uint64_t known;         // bit N: values[N] is set
  // For each of the function's ProfileParameters: its bits, cut to its size, or a string's length.
  uint64_t values[PROFILE_MAX_ARGUMENTS];
} ProfileCall;

typedef struct {
  Unpacker unpacker;
  ProfileCall call;
} CallReader;

// for (CallReader reader = calls_read(trace); calls_next(&reader);) use(&reader.call);
static inline CallReader calls_read(const ProfileTrace *trace) {
  return (CallReader){.unpacker = unpack(trace->calls)};
}
bool calls_next(CallReader *reader);

// A zeroed one is empty.
typedef struct {
  Packer packer;
  uint64_t start_ns;
} CallWriter;

void calls_append(CallWriter *writer, const ProfileCall *call);
// Packs the calls again, in the arena. `functions` has a new index for each old one.
void calls_renumber(ProfileTrace *trace, const uint32_t *functions, Arena *arena);

// A function's parameters, in the source's order. None unless their values were kept.
const ProfileParameter *profile_parameters(const Profile *profile, uint32_t function, size_t *count);
// The name that an enum has for the value, or NULL.
const char *profile_enumerator(const Profile *profile, const ProfileParameter *parameter, uint64_t bits);
// The value as a number, for plots and fits.
double profile_parameter_value(const ProfileParameter *parameter, uint64_t bits);
// Of a signed integer or a char.
int64_t profile_parameter_integer(const ProfileParameter *parameter, uint64_t bits);

// Whether the tables of times keep the promises made here and in profile.h.
bool profile_times_are_sound(const Profile *profile);
