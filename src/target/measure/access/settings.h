// The KEY=VALUE pairs of a --tool.
#pragma once

#include "base/error.h"
#include "measure/access/plugin.h"

// Sets the plug-in's options and its sampling. It cuts up the text, which must never be freed.
bool settings_apply(Plugin *plugin, char *text, Error *err);
