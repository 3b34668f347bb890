// What an exported tree can count: census's own metrics, the heap's and those of plug-ins.
#pragma once

#include "export/formats.h"

// Puts the metric in place of the own instructions of the selection's paths; NULL stands for instructions. The contexts
// must be open. Fails if the profile lacks the metric, and names the option that records it.
bool metrics_count(Export *export, const char *name, Error *err);

// The index of a plug-in's metric, or PROFILE_NONE for any other name, NULL too.
uint32_t metrics_find_tool_metric(const Profile *profile, const char *name);
