// Writes a copy of a binary that has its patches, stubs and agent in it.
#pragma once

#include <stdio.h>

#include "binary/binary.h"
#include "probe/image.h"
#include "probe/patch/plan.h"

// Whether `census instrument` wrote the file.
bool rewrite_is_done(const char *path);

// Checks that it is a program or library that can be rewritten, and sets where the agent is to start.
bool rewrite_prepare(const Binary *binary, ProbeWishes *wishes, Error *err);

// `payload` has the options. `output` is an empty file, which becomes executable if the binary is.
bool rewrite_write(const Binary *binary, const RawProbePlan *plan, const AgentImage *image, RawPayload payload,
                   FILE *output, Error *err);
