// Packs calls, and answers questions about parameters.
#include "profile/times.h"

#include "base/search.h"

void calls_append(CallWriter *writer, const ProfileCall *call) {
  Packer *packer = &writer->packer;
  pack_number(packer, call->function + 1);
  pack_number(packer, (uint64_t)call->depth << 1 | call->returned);
  pack_difference(packer, call->start_ns - writer->start_ns);
  writer->start_ns = call->start_ns;
  const uint64_t numbers[] = {call->elapsed_ns, call->time_ns, call->self_time_ns, call->instructions, call->known};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) pack_number(packer, numbers[i]);
  for (uint64_t left = call->known; left; left &= left - 1) pack_number(packer, call->values[__builtin_ctzll(left)]);
}

bool calls_next(CallReader *reader) {
  Unpacker *unpacker = &reader->unpacker;
  ProfileCall *call = &reader->call;
  if (unpack_done(unpacker)) return false;
  call->function = (uint32_t)unpack_number(unpacker) - 1;
  uint64_t nesting = unpack_number(unpacker);
  call->depth = (uint32_t)(nesting >> 1);
  call->returned = nesting & 1;
  call->start_ns += unpack_difference(unpacker);
  uint64_t *numbers[] = {&call->elapsed_ns, &call->time_ns, &call->self_time_ns, &call->instructions, &call->known};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) *numbers[i] = unpack_number(unpacker);
  for (uint64_t left = call->known; left; left &= left - 1)
    call->values[__builtin_ctzll(left)] = unpack_number(unpacker);
  return !unpacker->failed;
}

void calls_renumber(ProfileTrace *trace, const uint32_t *functions, Arena *arena) {
  CallWriter writer = {0};
  for (CallReader reader = calls_read(trace); calls_next(&reader);) {
    reader.call.function = functions[reader.call.function];
    calls_append(&writer, &reader.call);
  }
  trace->calls = packer_keep(&writer.packer, arena);
}

static size_t first_parameter(const Profile *profile, uint32_t function) {
  return SEARCH(i, 0, profile->parameters.count, profile->parameters.items[i].function < function);
}

const ProfileParameter *profile_parameters(const Profile *profile, uint32_t function, size_t *count) {
  size_t first = first_parameter(profile, function);
  *count = first_parameter(profile, function + 1) - first;
  if (*count > PROFILE_MAX_ARGUMENTS) *count = PROFILE_MAX_ARGUMENTS;
  return *count ? &profile->parameters.items[first] : NULL;
}

const char *profile_enumerator(const Profile *profile, const ProfileParameter *parameter, uint64_t bits) {
  uint32_t index = (uint32_t)(parameter - profile->parameters.items);
  size_t first = SEARCH(i, 0, profile->enumerators.count, profile->enumerators.items[i].parameter < index);
  for (size_t i = first; i < profile->enumerators.count && profile->enumerators.items[i].parameter == index; i++)
    if (profile->enumerators.items[i].value == bits) return profile->enumerators.items[i].name;
  return NULL;
}

int64_t profile_parameter_integer(const ProfileParameter *parameter, uint64_t bits) {
  unsigned unused = parameter->size && parameter->size < sizeof bits ? 64 - 8 * parameter->size : 0;
  return (int64_t)(bits << unused) >> unused;
}

double profile_parameter_value(const ProfileParameter *parameter, uint64_t bits) {
  union {
    uint64_t bits;
    float single;
    double twice;
  } real = {bits};
  if (parameter->kind == PARAMETER_FLOAT) return parameter->size == sizeof(float) ? real.single : real.twice;
  bool is_signed = parameter->kind == PARAMETER_SIGNED || parameter->kind == PARAMETER_CHAR;
  return is_signed ? (double)profile_parameter_integer(parameter, bits) : (double)bits;
}

bool profile_times_are_sound(const Profile *profile) {
  for (size_t i = 1; i < profile->parameters.count; i++)
    if (profile->parameters.items[i].function < profile->parameters.items[i - 1].function) return false;
  for (size_t i = 1; i < profile->enumerators.count; i++)
    if (profile->enumerators.items[i].parameter < profile->enumerators.items[i - 1].parameter) return false;
  VECTOR_EACH(trace, &profile->traces) {
    CallReader reader = calls_read(trace);
    uint64_t count = 0;
    for (; calls_next(&reader); count++)
      if (reader.call.function >= profile->functions.count) return false;
    if (reader.unpacker.failed || count != trace->count) return false;
  }
  return true;
}
