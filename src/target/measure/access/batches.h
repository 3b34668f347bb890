// Turns records into a plug-in's batches, and samples them in bursts. It needs the engine lock.
#pragma once

#include "measure/access/plugins.h"
#include "measure/access/stream_state.h"

void batches_deliver(Plugin *plugin, Stream *stream, const Record *start, const Record *end);
