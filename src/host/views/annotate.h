// Source beside disassembly, with counts: the rows of `census annotate`.
#pragma once

#include "query/filter.h"
#include "query/source_text.h"

// What to annotate: functions, or else source files. The flags are indexed like the profile's.
typedef struct {
  bool *functions;  // with files, those that have code from them
  bool *inlined;    // by name: the inlined functions that were named; NULL if none was
  bool *holders;    // `functions`, and those that hold these
  bool *files;      // NULL if functions were named
} CodeChoice;

// A whole function name comes first, then a file's path or the end of it, then a regular expression on either. Fails,
// with suggestions, if nothing matches. Free the choice either way.
bool code_choice_find(const Profile *profile, const char *name, const SourceMap *map, CodeChoice *choice, Error *err);
void code_choice_free(CodeChoice *choice);

// A row is a heading for a function or a file, a source line, or an instruction of the source line before it.
enum {
  ANNOTATE_KIND,  // function, file, source or instruction
  ANNOTATE_EXECUTIONS,
  ANNOTATE_INSTRUCTIONS,
  ANNOTATE_LINE,
  ANNOTATE_SOURCE,
  ANNOTATE_ADDRESS,
  ANNOTATE_DISASSEMBLY,
  ANNOTATE_TARGET,
  ANNOTATE_TAKEN,
  ANNOTATE_NOT_TAKEN,
  ANNOTATE_FUNCTION,
  ANNOTATE_MODULE,
  ANNOTATE_FILE,
  ANNOTATE_INLINED_INSTRUCTIONS,  // of code from another file, which is shown at the line of its call
  ANNOTATE_INLINED_INTO,
  ANNOTATE_COLUMN_COUNT,  // the columns of more metrics follow
};

typedef struct {
  Filter filter;
  SourceMap source_map;
  bool source_only;
} AnnotateOptions;

// On failure, sets err and leaves nothing to free.
bool annotate_make(const Profile *profile, const CodeChoice *choice, const AnnotateOptions *options, Table *table,
                   Error *err);
