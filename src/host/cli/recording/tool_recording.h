// The part of `record` that follows memory accesses: --data and --tool.
#pragma once

#include "cli/options.h"
#include "import/import.h"
#include "launch/tool_tables.h"

// --tool, which stores into a Words.
extern const Option tool_options[];

// A zeroed one does nothing.
typedef struct {
  char list[RAW_TOOLS_BYTES];  // for RawHeader.tools
  size_t list_bytes;
  ToolTables tables;
  Arena arena;
} ToolRecording;

// Finds the plug-ins, and takes topics of the mailbox. The engine checks them further. Close the result either way.
bool tool_recording_open(ToolRecording *recording, const RecordingPlan *plan, const Words *tools,
                         const Words *debug_dirs, Mailbox *mailbox, Error *err);
// Warns of a plug-in that was running when the program died of a fault.
void tool_recording_conclude(const ToolRecording *recording, const RunFile *file, Importer *importer);
void tool_recording_close(ToolRecording *recording);
