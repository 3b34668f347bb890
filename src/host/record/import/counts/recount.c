// Workers take one scope at a time.
#include "import/counts/recount.h"

#include <pthread.h>

#include "base/job.h"
#include "profile/sums.h"

enum { BYTES_PER_WORKER = 1 << 20 };

static size_t useful_workers(const Ledger *ledger) {
  size_t total = 0, largest = 0;
  VECTOR_EACH(scope, &ledger->scopes) {
    size_t size = 0;
    VECTOR_EACH(part, &scope->pieces) size += part->size;
    total += size;
    if (size > largest) largest = size;
  }
  return 1 + (total - largest) / BYTES_PER_WORKER;
}

static bool take_scope(const Ledger *ledger, size_t *next, size_t *scope) {
  return (*scope = __atomic_fetch_add(next, 1, __ATOMIC_RELAXED)) < ledger->scopes.count;
}

// The joined atoms at which a piece starts, and before which it ends. 0 stands for none: the first is never joined.
typedef struct {
  uint32_t start, end;
} Joints;

typedef struct {
  const Ledger *ledger;
  Atoms *atoms;
  Joints *joints;      // of each piece
  uint8_t *has_joint;  // a bit for each piece, since few have
  size_t next_scope;
} Splitting;

static uint32_t joint_at(const Atoms *atoms, uint32_t atom) {
  return atom < atoms->all.count && atoms->all.items[atom].is_joined ? atom : 0;
}

// Two joined atoms ran equally often if the pieces that start at their joint ran as often as those that end there.
static void split_scopes(void *argument) {
  Splitting *work = argument;
  uint64_t *balances = memory_zeroed(work->atoms->all.count, sizeof *balances);
  VECTOR(uint32_t) touched = {0};
  for (size_t scope; take_scope(work->ledger, &work->next_scope, &scope); touched.count = 0) {
    for (PieceReader reader = ledger_read_pieces(work->ledger, &work->ledger->scopes.items[scope]);
         ledger_next_piece(&reader);) {
      if (!(work->has_joint[reader.counts.count.index / 8] >> reader.counts.count.index % 8 & 1)) continue;
      Joints joints = work->joints[reader.counts.count.index];
      balances[joints.start] += reader.counts.count.count;
      balances[joints.end] -= reader.counts.count.count;
      VECTOR_PUSH(&touched, joints.start);
      VECTOR_PUSH(&touched, joints.end);
    }
    VECTOR_EACH(joint, &touched) {
      if (balances[*joint]) __atomic_store_n(&work->atoms->all.items[*joint].is_joined, false, __ATOMIC_RELAXED);
      balances[*joint] = 0;
    }
  }
  VECTOR_FREE(&touched);
  free(balances);
}

void recount_split_atoms(const Ledger *ledger, Atoms *atoms) {
  Splitting work = {ledger, atoms, .joints = memory_zeroed(atoms->piece_count, sizeof(Joints)),
                    .has_joint = memory_zeroed(atoms->piece_count / 8 + 1, 1)};
  VECTOR_EACH(parts, &atoms->of_pieces) {
    const uint32_t *own = atoms->parts.items + parts->first;
    Joints joints = {joint_at(atoms, own[0]), joint_at(atoms, own[parts->count - 1] + 1)};
    if (!joints.start && !joints.end) continue;
    work.joints[parts->piece] = joints;
    work.has_joint[parts->piece / 8] |= (uint8_t)(1 << parts->piece % 8);
  }
  job_share(split_scopes, &work, useful_workers(ledger));
  free(work.joints);
  free(work.has_joint);
}

// A piece adds its executions to each block that starts in it, and its taken branches to the block that it ends in.
typedef struct {
  uint32_t last_block : 31, starts_last_block : 1;
  uint32_t other_blocks;  // where their list starts in Recounting.lists
} Shares;

typedef struct {
  Ledger *ledger;
  Profile *profile;
  Packed *counts;
  Shares *shares;          // of each piece
  VECTOR(uint32_t) lists;  // each ends with PROFILE_NONE, and the first is empty
  size_t next_scope;
  pthread_mutex_t spill_lock;
} Recounting;

static void find_shares(Recounting *work, const Atoms *atoms, const uint32_t *blocks_of_atoms) {
  work->shares = memory_zeroed(atoms->piece_count, sizeof(Shares));
  VECTOR_PUSH(&work->lists, PROFILE_NONE);
  VECTOR_EACH(parts, &atoms->of_pieces) {
    Shares shares = {0};
    size_t list = work->lists.count;
    for (uint32_t i = 0; i < parts->count; i++) {
      uint32_t atom = atoms->parts.items[parts->first + i];
      if (!atoms->all.items[atom].is_joined) {
        if (shares.starts_last_block) VECTOR_PUSH(&work->lists, shares.last_block);
        shares.starts_last_block = true;
      }
      shares.last_block = blocks_of_atoms[atom];
    }
    if (work->lists.count > list) {
      shares.other_blocks = (uint32_t)list;
      VECTOR_PUSH(&work->lists, PROFILE_NONE);
    }
    work->shares[parts->piece] = shares;
  }
}

static void recount_scopes(void *argument) {
  Recounting *work = argument;
  Sums sums = sums_new(work->profile->blocks.count);
  for (size_t scope; take_scope(work->ledger, &work->next_scope, &scope);) {
    for (PieceReader reader = ledger_read_pieces(work->ledger, &work->ledger->scopes.items[scope]);
         ledger_next_piece(&reader);) {
      Shares shares = work->shares[reader.counts.count.index];
      uint64_t executions = reader.counts.count.count;
      sums_add(&sums, (Count){shares.last_block, executions * shares.starts_last_block, reader.counts.count.taken});
      for (const uint32_t *block = work->lists.items + shares.other_blocks; *block != PROFILE_NONE; block++)
        sums_add(&sums, (Count){*block, executions, 0});
    }
    sums_pack(&sums);
    pthread_mutex_lock(&work->spill_lock);
    work->counts[scope] = counts_spill(&sums.writer, &work->profile->spill);
    pthread_mutex_unlock(&work->spill_lock);
  }
  sums_free(&sums);
}

void recount_blocks(Ledger *ledger, const Atoms *atoms, const uint32_t *blocks_of_atoms, Profile *profile,
                    Packed *counts) {
  Recounting work = {ledger, profile, counts, .spill_lock = PTHREAD_MUTEX_INITIALIZER};
  find_shares(&work, atoms, blocks_of_atoms);
  job_share(recount_scopes, &work, useful_workers(ledger));
  free(work.shares);
  VECTOR_FREE(&work.lists);
}
