// Reads the variables that launchers set.
#include "launch/rank.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

// MPI's come first, since mpirun may start many ranks inside one Slurm task. SLURM_NTASKS would be no size: a batch
// script has it, and rank 0, for every command that it runs alone.
static const struct {
  const char *rank, *size;
} LAUNCHERS[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMIX_RANK", NULL},
    {"PMI_RANK", "PMI_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

static bool read_number(const char *variable, uint32_t *number) {
  enum { MAX_DIGITS = 9 };
  const char *value = variable ? getenv(variable) : NULL;
  if (!value || !*value || value[strspn(value, "0123456789")] || strlen(value) > MAX_DIGITS) return false;
  *number = (uint32_t)strtoul(value, NULL, 10);
  return true;
}

// A launcher may set several ranks and only one size, as srun does with PMIx.
Rank rank_of_this_process(void) {
  Rank rank = {0};
  for (size_t i = 0; i < COUNT_OF(LAUNCHERS) && !rank.job_size; i++) {
    uint32_t number;
    if (!read_number(LAUNCHERS[i].rank, &number)) continue;
    if (rank.is_launched && number != rank.number) break;
    rank = (Rank){.is_launched = true, .number = number};
    read_number(LAUNCHERS[i].size, &rank.job_size);
  }
  if (rank.is_launched) gethostname(rank.host, sizeof rank.host - 1);
  return rank;
}
