// Splits lines into words and settings.
#include "compare/gate/statement.h"

#include <ctype.h>
#include <string.h>

#include "base/text_file.h"

static const char NO_BREAK_SPACE[] = "\xc2\xa0";

static size_t blank_length(const char *at) {
  if (strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0) return strlen(NO_BREAK_SPACE);
  return isspace((unsigned char)*at) != 0;
}

// Skips a comment too.
static const char *skip_blanks(const char *at) {
  for (size_t length; (length = blank_length(at));) at += length;
  return *at == '#' ? at + strlen(at) : at;
}

// `at` is just after the backslash. Returns how many more characters the escape has.
static size_t add_escape(Text *word, const char *at) {
  if (at[0] == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
    VECTOR_PUSH(word, (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16));
    return 3;
  }
  bool is_escape = *at && strchr("\"\\nt", *at);
  VECTOR_PUSH(word, (char)(!is_escape ? '\\' : *at == 'n' ? '\n' : *at == 't' ? '\t' : *at));
  return is_escape;
}

// Each of these adds a word and returns what follows it. This one returns NULL if the quote is not closed.
static const char *add_quoted(Text *word, const char *at) {
  char quote = *at++;
  for (; *at && *at != quote; at++) {
    if (*at == '\\' && quote == '"')
      at += add_escape(word, at + 1);
    else
      VECTOR_PUSH(word, *at);
  }
  return *at ? at + 1 : NULL;
}

// Commas and semicolons may part settings, but a comma before a digit is in a number.
static bool parts_settings(const char *at) { return *at == ';' || (*at == ',' && !isdigit((unsigned char)at[1])); }

static const char *add_bare(Text *word, const char *at, bool among_settings) {
  for (; *at && *at != '=' && !blank_length(at) && !(among_settings && parts_settings(at)); at++)
    VECTOR_PUSH(word, *at);
  return at;
}

const char *statement_keyword(const char *word, Arena *arena) {
  char *keyword = arena_string(arena, word);
  for (char *c = keyword; *c; c++) *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
  return keyword;
}

typedef struct {
  Statement *statement;
  Arena *arena;
  Text word, value;  // the value is that of the last setting, so far
} Parser;

static bool end_setting(Parser *parser, Error *err) {
  if (!parser->statement->settings.count) return true;
  Setting *setting = &parser->statement->settings.items[parser->statement->settings.count - 1];
  if (!parser->value.count) return error_set(err, "%s has no value after its =", setting->key);
  setting->value = arena_string(parser->arena, text_string(&parser->value));
  parser->value.count = 0;
  return true;
}

static bool take_word(Parser *parser, bool is_key, Error *err) {
  Statement *statement = parser->statement;
  const char *word = text_string(&parser->word);
  if (is_key) {
    if (!*word) return error_set(err, "an = has no name before it; put quotes around a name that holds one");
    if (!end_setting(parser, err)) return false;
    VECTOR_PUSH(&statement->settings, (Setting){statement_keyword(word, parser->arena), ""});
  } else if (statement->settings.count) {
    text_add_format(&parser->value, "%s%s", parser->value.count ? " " : "", word);
  } else {
    VECTOR_PUSH(&statement->words, arena_string(parser->arena, word));
  }
  return true;
}

static bool parse(Parser *parser, const char *at, Error *err) {
  while (*(at = skip_blanks(at))) {
    bool among_settings = parser->statement->settings.count;
    if (among_settings && parts_settings(at)) {
      at++;
      continue;
    }
    parser->word.count = 0;
    at = *at == '"' || *at == '\'' ? add_quoted(&parser->word, at) : add_bare(&parser->word, at, among_settings);
    if (!at) return error_set(err, "a quote is not closed");
    at = skip_blanks(at);
    if (!take_word(parser, *at == '=', err)) return false;
    at += *at == '=';
  }
  return end_setting(parser, err);
}

bool statement_parse(const char *line, Statement *statement, Arena *arena, Error *err) {
  statement->words.count = statement->settings.count = 0;
  Parser parser = {.statement = statement, .arena = arena};
  bool done = parse(&parser, line, err);
  VECTOR_FREE(&parser.word);
  VECTOR_FREE(&parser.value);
  return done;
}

void statement_free(Statement *statement) {
  VECTOR_FREE(&statement->words);
  VECTOR_FREE(&statement->settings);
}

bool statements_read(const char *path, StatementReader *read, void *context, Arena *arena, Error *err) {
  static const char CONFLICT[] = "<<<<<<< ";
  Text contents = {0};
  Statement statement = {0};
  bool done = text_file_read(path, &contents, err);
  char *rest = contents.items;
  uint32_t number = 0;
  for (const char *line; done && (line = text_file_next_line(&rest));) {
    number++;
    if (strncmp(line, CONFLICT, strlen(CONFLICT)) == 0)
      done = error_set(err, "a merge conflict begins here");
    else
      done = statement_parse(line, &statement, arena, err);
    if (done && (statement.words.count || statement.settings.count)) done = read(context, &statement, number, err);
    if (!done) error_prefix(err, "%s:%u", path, number);
  }
  statement_free(&statement);
  VECTOR_FREE(&contents);
  return done;
}

void statement_add_word(Text *text, const char *word) {
  bool is_plain = *word;
  for (const char *c = word; *c; c++) is_plain &= *c > ' ' && *c < 0x7f && !strchr("\"'#=,;\\", *c);
  if (is_plain) {
    text_add(text, word);
    return;
  }
  Text quoted = {0};
  for (const char *c = word; *c; c++) {
    if (*c == '"' || *c == '\\') VECTOR_PUSH(&quoted, '\\');
    VECTOR_PUSH(&quoted, *c);
  }
  text_add(text, "\"");
  text_add_escaped(text, text_string(&quoted));
  text_add(text, "\"");
  VECTOR_FREE(&quoted);
}
