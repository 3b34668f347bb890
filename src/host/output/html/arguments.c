// The kept calls of each function that has numeric arguments. Of very many, a sample is taken.
#include <sys/param.h>

#include "html/parts.h"
#include "profile/times.h"

enum { MAX_CALLS = 60000, MAX_CALLS_OF_A_FUNCTION = 3000, MIN_CALLS_OF_A_FUNCTION = 20 };

typedef struct {
  uint64_t calls;
  uint64_t unseen;  // of those calls, while they are sampled
  uint64_t wanted;  // how many more to take
  json_t *rows;
} Sample;

static bool is_plotted(const ProfileParameter *parameter) {
  return parameter->kind != PARAMETER_OTHER && parameter->kind != PARAMETER_POINTER;
}

static json_t *parameters_value(const Profile *profile, uint32_t function) {
  size_t count;
  const ProfileParameter *parameters = profile_parameters(profile, function, &count);
  json_t *array = json_array();
  for (size_t i = 0; i < count; i++)
    if (is_plotted(&parameters[i]))
      value_push(array, json_pack("{s:o, s:o, s:b}", "name", value_text(parameters[i].name), "type",
                                  value_text(parameters[i].type), "is_length", parameters[i].kind == PARAMETER_STRING));
  return array;
}

static json_t *call_value(const Profile *profile, const ProfileCall *call) {
  size_t count;
  const ProfileParameter *parameters = profile_parameters(profile, call->function, &count);
  json_t *row = json_pack("[o, o]", value_count(call->instructions), value_count(call->time_ns));
  for (size_t i = 0; i < count; i++) {
    if (!is_plotted(&parameters[i])) continue;
    bool is_known = call->known >> i & 1;
    value_push(row, is_known ? value_real(profile_parameter_value(&parameters[i], call->values[i])) : json_null());
  }
  return row;
}

// Selection sampling, with a fixed seed: taking every nth call would follow any period in the arguments.
static void take_samples(const Profile *profile, const Selection *selection, Sample *samples) {
  unsigned short seed[3] = {1, 2, 3};
  VECTOR_EACH(trace, &profile->traces) {
    for (CallReader reader = calls_read(trace); selection->scopes[trace->scope] && calls_next(&reader);) {
      Sample *sample = &samples[reader.call.function];
      if (!sample->wanted || erand48(seed) * (double)sample->unseen-- >= (double)sample->wanted) continue;
      value_push(sample->rows, call_value(profile, &reader.call));
      sample->wanted--;
    }
  }
}

// Returns how many functions have any.
static size_t count_calls(const Profile *profile, const Selection *selection, Sample *samples) {
  size_t functions = 0;
  VECTOR_EACH(trace, &profile->traces) {
    for (CallReader reader = calls_read(trace); selection->scopes[trace->scope] && calls_next(&reader);)
      if (selection->functions[reader.call.function]) functions += !samples[reader.call.function].calls++;
  }
  return functions;
}

void parts_add_arguments(const SliceWriter *writer) {
  const Profile *profile = writer->page->profile;
  if (!profile->parameters.count) return;
  Sample *samples = memory_zeroed(profile->functions.count, sizeof *samples);
  size_t called = count_calls(profile, writer->selection, samples);
  size_t share = slice_allowance(writer->slice, MAX_CALLS) / MAX(called, 1);
  share = MIN(MAX(share, MIN_CALLS_OF_A_FUNCTION), MAX_CALLS_OF_A_FUNCTION);
  json_t *functions = json_array();
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    if (!samples[i].calls) continue;
    json_t *parameters = parameters_value(profile, i);
    if (json_array_size(parameters)) {
      samples[i] = (Sample){samples[i].calls, samples[i].calls, MIN(samples[i].calls, share), json_array()};
      value_push(functions, json_pack("{s:i, s:O, s:o, s:o}", "frame", (int)page_frame(writer->page, i), "parameters",
                                      parameters, "calls", value_count(samples[i].calls), "sample", samples[i].rows));
    }
    json_decref(parameters);
  }
  take_samples(profile, writer->selection, samples);
  page_add_part(writer->page, functions, "%u/arguments", writer->slice->number);
  free(samples);
}
