// The tables that --data and plug-ins ask for: a binary's variables, and its lines.
#pragma once

#include "launch/answers.h"

// Start with a zeroed one, and set `where`.
typedef struct {
  BinaryOptions where;
  Answers variables, lines;
} ToolTables;

// For RAW_TOPIC_VARIABLES and RAW_TOPIC_LINES.
MailboxAnswerer tool_tables_answer_variables, tool_tables_answer_lines;
void tool_tables_free(ToolTables *tables);
