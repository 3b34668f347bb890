// Starts and joins a job's thread.
#include "base/job.h"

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
