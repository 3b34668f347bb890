// Reads just enough of C++'s and Rust's names to tell scopes, arguments and the last identifier apart.
#include "base/shorten.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define OPERATOR "operator"
#define SCOPES_DROPPED ELLIPSIS "::"
enum { MAX_TEMPLATE_LEVELS = 4, NAMES_IN_A_CHAIN = 3, SEPARATOR_WIDTH = 3, MIN_SUFFIX_WIDTH = 8 };

static bool is_letter(char c) { return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c > 0x7f; }

static size_t width_between(const char *start, const char *end) {
  return text_width(&(Text){.items = (char *)start, .count = (size_t)(end - start)});
}

// Takes over the replacement.
static void replace(Text *text, Text replacement) {
  VECTOR_FREE(text);
  *text = replacement;
}

// The end of the word at `at`, or of the one character there. An operator's symbol belongs to its word, and `->` is
// one word, so a bracket that is left over does open or close something.
static const char *skip_word(const char *at) {
  static const char *const symbols[] = {"()", "[]", "<=>", "<<=", ">>=", "->*", "->", "<<", ">>", "<=", ">=", "<", ">"};
  const char *end = at;
  while (is_letter(*end)) end++;
  if (end == at) return at + (starts_with(at, "->") || starts_with(at, "=>") ? 2 : 1);
  if (end - at != sizeof OPERATOR - 1 || !starts_with(at, OPERATOR)) return end;
  for (size_t i = 0; i < COUNT_OF(symbols); i++)
    if (starts_with(end, symbols[i])) return end + strlen(symbols[i]);
  if (*end != ' ') return end + strspn(end, "+-*/%^&|~!=,");
  while (*end == ' ' && is_letter(end[1]))  // operator new[], operator unsigned long
    for (end++; is_letter(*end) || starts_with(end, "::");) end += *end == ':' ? 2 : 1;
  return starts_with(end, "[]") ? end + 2 : end;
}

// The same, but a bracket takes all up to its partner, or to the end of the text.
static const char *skip_piece(const char *at) {
  const char *pair = strchr("<>()[]{}", *at);
  if (!pair || !strchr("<([{", *at)) return skip_word(at);
  size_t depth = 0;
  do {
    depth += (size_t)(*at == pair[0]) - (*at == pair[1]);
    at = skip_word(at);
  } while (depth && *at);
  return at;
}

// Puts the name in `kept`, with only so many levels of template arguments. Returns how many levels the name has, or 0
// if its brackets do not pair up.
static size_t keep_template_levels(const char *name, size_t levels, Text *kept) {
  size_t depth = 0, deepest = 0;
  const char *pending = name;
  kept->count = 0;
  // Brackets at the very start are Rust's <Type as Trait>, which is the name itself.
  for (const char *c = name + strspn(name, "<"); *c; c = skip_word(c)) {
    if (*c == '<' && depth++ == levels) {
      text_add_bytes(kept, pending, c + 1 - pending);
      text_add(kept, ELLIPSIS);
    }
    if (*c == '>' && depth && --depth == levels) pending = c;
    if (depth > deepest) deepest = depth;
  }
  text_add(kept, pending);
  return depth ? 0 : deepest;
}

void shorten_templates(Text *text, size_t width) {
  if (text->count <= width || !memchr(text->items, '<', text->count)) return;
  Text kept = {0};
  VECTOR_RESERVE(&kept, text->count + 1);
  for (size_t limit = MAX_TEMPLATE_LEVELS; limit && text_width(text) > width;) {
    size_t found = keep_template_levels(text_string(text), limit - 1, &kept);
    if (found >= limit && text_width(&kept) < text_width(text)) {
      text->count = 0;
      text_add_bytes(text, kept.items, kept.count);
    }
    limit = found < limit ? found : limit - 1;
  }
  VECTOR_FREE(&kept);
}

// Drops template arguments, parameters and ABI tags, with their brackets.
static void drop_arguments(Text *text) {
  Text kept = {0};
  const char *name = text_string(text);
  for (const char *at = name, *end; *at; at = end) {
    bool follows_word =
        at > name && (is_letter(at[-1]) || strchr(">)]=+-*/%^|~!<", at[-1])) && at > name + strspn(name, "<");
    const char *bracket = at + (starts_with(at, "::<") ? 2 : starts_with(at, " <") ? 1 : 0);
    if (follows_word && (*bracket == '<' || *at == '(' || starts_with(at, "[abi:"))) {
      end = skip_piece(bracket);
      if (starts_with(end, " const") && !is_letter(end[strlen(" const")])) end += strlen(" const");
    } else {
      end = skip_word(at);
      text_add_bytes(&kept, at, (size_t)(end - at));
    }
  }
  replace(text, kept);
}

// Rust's <a::Type as b::Trait>::f becomes <Type as Trait>::f.
static void drop_scopes_of_type(Text *text) {
  const char *at = text_string(text);
  if (*at != '<') return;
  Text kept = {0};
  for (const char *end = skip_piece(at), *next; at < end; at = next) {
    next = skip_word(at);
    if (is_letter(*at) && starts_with(next, "::"))
      next += 2;
    else
      text_add_bytes(&kept, at, (size_t)(next - at));
  }
  text_add(&kept, at);
  replace(text, kept);
}

// And that becomes Type::f.
static void drop_trait(Text *text) {
  const char *name = text_string(text), *type_end = name + 1;
  if (*name != '<' || !starts_with(skip_piece(name), "::")) return;
  while (is_letter(*type_end)) type_end++;
  if (type_end == name + 1 || (*type_end != '>' && !starts_with(type_end, " as "))) return;
  Text kept = {0};
  text_add_bytes(&kept, name + 1, (size_t)(type_end - name - 1));
  text_add(&kept, skip_piece(name));
  replace(text, kept);
}

// Where the next scope starts, if one ends at `at`. A return type, "vtable for" and Go's folders count as scopes.
static const char *next_scope(const char *at) {
  if (starts_with(at, "::")) return at + 2;
  if (*at == '/') return at + 1;
  if (*at != ' ' || !is_letter(at[1]) || isdigit((unsigned char)at[1])) return NULL;
  const char *end = skip_word(at + 1);
  return strchr(" *&", *end) || starts_with(end, "::") ? at + 1 : NULL;
}

static bool starts_suffix(const char *at) {
  return (*at == ' ' && !next_scope(at)) || *at == '@' || starts_with(at, ":/");
}

// Returns the start of the last identifier.
static const char *find_last_identifier(const char *name, const char **suffix) {
  const char *last = name, *scope = name, *at = name;
  while (*at && !starts_suffix(at)) {
    const char *next = next_scope(at);
    at = next ? next : skip_piece(at);
    if (!next) continue;
    bool is_nameless = !*next || *next == '{' || (*scope == '{' && starts_with(next, OPERATOR "()"));
    if (!is_nameless) last = next;
    scope = next;
  }
  *suffix = at;
  return last;
}

static void drop_scopes(Text *text, size_t width) {
  const char *at = text_string(text), *suffix, *last = find_last_identifier(at, &suffix), *start = at;
  size_t left = text_width(text), marker = strlen(SCOPES_DROPPED);
  while (start < last && left + marker > width) {
    while (!next_scope(at)) at = skip_piece(at);
    at = next_scope(at);
    left -= width_between(start, at);
    start = at;
  }
  Text kept = {0}, rest = {0};
  if (left + marker <= width) text_add(&kept, SCOPES_DROPPED);
  text_add_bytes(&kept, start, (size_t)(suffix - start));
  text_add(&rest, suffix);
  size_t room = width - MIN(width, text_width(&kept));
  if (room >= MIN_SUFFIX_WIDTH) text_cut(&rest, room, CUT_MIDDLE);
  if (text_width(&rest) <= room) text_add_bytes(&kept, rest.items, rest.count);
  VECTOR_FREE(&rest);
  replace(text, kept);
}

void shorten_name(Text *text, size_t width) {
  static void (*const steps[])(Text *) = {drop_arguments, drop_scopes_of_type, drop_trait};
  shorten_templates(text, width);
  for (size_t i = 0; i < COUNT_OF(steps) && text_width(text) > width; i++) steps[i](text);
  if (text_width(text) > width) drop_scopes(text, width);
}

typedef VECTOR(Text) Names;

// Returns the innermost function first.
static Names split_chain(const char *at, const char *separator, ChainKind kind) {
  Names names = {0};
  for (bool is_last = false; !is_last;) {
    const char *start = at;
    while (*at && !starts_with(at, separator)) at = skip_piece(at);
    VECTOR_PUSH(&names, (Text){0});
    text_add_bytes(&names.items[names.count - 1], start, (size_t)(at - start));
    is_last = !*at;
    if (!is_last) at += SEPARATOR_WIDTH;
  }
  for (size_t i = 0; kind == CHAIN_OF_CALLEES && i < names.count / 2; i++) {
    Text outer = names.items[i];
    names.items[i] = names.items[names.count - 1 - i];
    names.items[names.count - 1 - i] = outer;
  }
  return names;
}

// Shortens the names that there is room for, and returns how many those are.
static size_t fit_chain(Names *names, size_t width) {
  size_t used = 0, marker = SEPARATOR_WIDTH + ELLIPSIS_WIDTH, share = width / MIN(names->count, NAMES_IN_A_CHAIN);
  for (size_t i = 0; i < names->count; i++) {
    size_t after = i + 1 < names->count ? marker : 0, room = width - MIN(width, used + after);
    shorten_name(&names->items[i], MIN(room, i ? share : MAX(share, width / 2)));
    if (i && used + text_width(&names->items[i]) + after > width) return i;
    used += text_width(&names->items[i]) + SEPARATOR_WIDTH;
  }
  return names->count;
}

void shorten_chain(Text *text, size_t width, ChainKind kind) {
  if (text_width(text) <= width) return;
  const char *separator = kind == CHAIN_OF_CALLEES ? " > " : " < ";
  const char *start = text_string(text);
  size_t label = strspn(start, "abcdefghijklmnopqrstuvwxyz -");
  label = starts_with(start + label, ": ") ? label + 2 : 0;
  width -= MIN(width, label);
  Names names = split_chain(start + label, separator, kind);
  size_t count = fit_chain(&names, width);
  if (count < names.count && text_width(&names.items[0]) + SEPARATOR_WIDTH + ELLIPSIS_WIDTH <= width) {
    names.items[count].count = 0;
    text_add(&names.items[count++], ELLIPSIS);
  }
  text->count = label;
  for (size_t i = 0; i < count; i++) {
    if (i) text_add(text, separator);
    text_add(text, text_string(&names.items[kind == CHAIN_OF_CALLEES ? count - 1 - i : i]));
  }
  VECTOR_EACH(name, &names) VECTOR_FREE(name);
  VECTOR_FREE(&names);
}

void shorten_path(Text *text, size_t width) {
  size_t left = text_width(text);
  const char *at = text_string(text), *last = strrchr(at, '/');
  if (left <= width || !last || !last[1]) return;
  for (const char *next; at < last && left + ELLIPSIS_WIDTH > width; at = next) {
    next = strchr(at + 1, '/');
    left -= width_between(at, next);
  }
  Text kept = {0};
  if (left + ELLIPSIS_WIDTH <= width) text_add(&kept, ELLIPSIS);
  text_add(&kept, kept.count ? at : last + 1);
  replace(text, kept);
}
