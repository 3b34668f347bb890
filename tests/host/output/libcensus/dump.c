// Prints all that libcensus says of a profile, as lines of JSON.
#include <census/profile.h>
#include <inttypes.h>
#include <stdio.h>

static void print_text(const char *key, const char *text) {
  if (text) printf("\"%s\": \"%s\", ", key, text);
}

static void print_frames(const char *key, const CensusFrame *frame) {
  printf("\"%s\": [", key);
  for (; frame; frame = frame->caller) {
    printf("{");
    print_text("function", frame->function);
    print_text("module", frame->module);
    print_text("file", frame->file);
    print_text("disassembly", frame->disassembly);
    printf("\"line\": %u, \"address\": %" PRIu64 ", \"inlined\": %d}%s", frame->line, frame->address, frame->is_inlined,
           frame->caller ? ", " : "");
  }
  printf("], ");
}

static int print_node(const CensusNode *node, void *profile) {
  printf("{\"id\": %u, \"parent\": %u, \"depth\": %u, ", node->id, node->parent, node->depth);
  print_text("function", node->function);
  print_frames("frames", census_profile_node_frames(profile, node->id));
  for (size_t i = 0; census_profile_metric(profile, i); i++)
    printf("\"%s\": [%" PRIu64 ", %" PRIu64 "], ", census_profile_metric(profile, i)->name, node->own[i],
           node->inclusive[i]);
  puts("\"is\": \"node\"}");
  return 0;
}

static int stop_at_third(const CensusNode *node, void *visits) {
  (void)node;
  return ++*(int *)visits == 3 ? 77 : 0;
}

static void print_contexts(CensusProfile *profile) {
  size_t count;
  const uint32_t *handles = census_profile_handles(profile, &count);
  for (size_t i = 0; i < count; i++) {
    printf("{\"handle\": %u, \"node\": %u, ", handles[i], census_profile_node_of(profile, handles[i]));
    print_frames("frames", census_profile_frames(profile, handles[i]));
    puts("\"is\": \"handle\"}");
  }
  const CensusCharge *charge;
  for (size_t i = 0; (charge = census_profile_charge(profile, i)); i++) {
    printf("{\"amount\": %" PRIu64 ", ", charge->amount);
    print_text("metric", census_profile_metric(profile, charge->metric)->name);
    print_text("variable", charge->variable);
    print_frames("frames", charge->frames);
    print_frames("other_frames", charge->other_frames);
    print_frames("allocation", charge->allocation);
    puts("\"is\": \"charge\"}");
  }
}

int main(int count, char **words) {
  char error[300];
  CensusProfile *profile = census_profile_open(words[count - 1], error, sizeof error);
  if (!profile) return fputs(error, stderr), 2;
  const CensusRun *run = census_profile_run(profile);
  int visits = 0, result = census_profile_walk(profile, stop_at_third, &visits);
  bool knows_too_much = census_profile_frames(profile, 0) || census_profile_frames(profile, UINT32_MAX) ||
                        census_profile_node_frames(profile, run->node_limit) ||
                        census_profile_find_metric(profile, "nosuch") != -1;
  printf("{\"is\": \"run\", \"program\": \"%s\", \"status\": %d, \"stopped\": [%d, %d], \"knows_too_much\": %d}\n",
         run->command[0], run->exit_status, visits, result, knows_too_much);
  census_profile_walk(profile, print_node, profile);
  print_contexts(profile);
  census_profile_close(profile);
}
