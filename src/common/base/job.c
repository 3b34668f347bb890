// Starts and joins a job's thread.
#include "base/job.h"

#include <sys/param.h>
#include <sys/sysinfo.h>

enum { MAX_SHARERS = 8 };

static void *run_job(void *untyped) {
  const Job *job = untyped;
  job->work(job->argument);
  return NULL;
}

void job_start(Job *job, void (*work)(void *argument), void *argument, bool is_large) {
  *job = (Job){.work = work, .argument = argument};
  job->has_thread = is_large && pthread_create(&job->thread, NULL, run_job, job) == 0;
}

void job_finish(Job *job) {
  if (job->has_thread)
    pthread_join(job->thread, NULL);
  else
    run_job(job);
}

void job_share(void (*work)(void *argument), void *argument, size_t most) {
  Job jobs[MAX_SHARERS];
  size_t others = most > 1 ? MIN(most, (size_t)MIN(get_nprocs(), MAX_SHARERS)) - 1 : 0;
  for (size_t i = 0; i < others; i++) job_start(&jobs[i], work, argument, true);
  work(argument);
  for (size_t i = 0; i < others; i++) job_finish(&jobs[i]);
}
