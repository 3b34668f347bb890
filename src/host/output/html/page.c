// Writes the page around its parts. A small part is plain JSON, and a large one is deflated and in base 64.
#include "html/page.h"

#include <libdeflate.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"

enum { MAX_PLAIN_BYTES = 48 << 10, COMPRESSION_LEVEL = 2, TAB_COLUMNS = 8, MAX_LINE_BYTES = 400 };

extern const char html_shell[];
static const char parts_marker[] = "<!-- parts -->";

HtmlPage page_begin(const Profile *profile, const HtmlOptions *options, FILE *stream) {
  fwrite(html_shell, 1, (size_t)(strstr(html_shell, parts_marker) - html_shell), stream);
  return (HtmlPage){profile,
                    options,
                    stream,
                    libdeflate_alloc_compressor(COMPRESSION_LEVEL),
                    memory_zeroed(frame_id_limit(profile), sizeof(uint32_t)),
                    .sources = memory_zeroed(profile->files.count, sizeof(SourceText))};
}

// Without a "<", nothing in a name can end the element or open a comment.
static void write_plain(FILE *stream, const char *json) {
  for (; *json; json++) *json == '<' ? fputs("\\u003c", stream) : putc_unlocked(*json, stream);
}

static void write_base64(FILE *stream, const uint8_t *bytes, size_t size) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (size_t at = 0; at < size; at += 3) {
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; i++) bits = bits << 8 | (at + i < size ? bytes[at + i] : 0);
    for (size_t i = 0; i < 4; i++) putc_unlocked(at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=', stream);
  }
}

static void write_deflated(HtmlPage *page, const char *json, size_t size) {
  size_t room = libdeflate_zlib_compress_bound(page->compressor, size);
  uint8_t *bytes = memory_resize(NULL, room, 1);
  write_base64(page->stream, bytes, libdeflate_zlib_compress(page->compressor, json, size, bytes, room));
  free(bytes);
}

void page_add_part(HtmlPage *page, json_t *value, const char *name, ...) {
  Text json = {0};
  value_write(value, &json);
  json_decref(value);
  bool is_plain = json.count <= MAX_PLAIN_BYTES;
  fprintf(page->stream, "<script type=\"application/%s\" id=\"", is_plain ? "json" : "zlib");
  va_list arguments;
  va_start(arguments, name);
  vfprintf(page->stream, name, arguments);
  va_end(arguments);
  fputs(".part\">", page->stream);
  if (is_plain)
    write_plain(page->stream, text_string(&json));
  else
    write_deflated(page, json.items, json.count);
  fputs("</script>\n", page->stream);
  VECTOR_FREE(&json);
}

uint32_t page_frame(HtmlPage *page, FrameId frame) {
  if (!page->frame_numbers[frame]) {
    VECTOR_PUSH(&page->frames, frame);
    page->frame_numbers[frame] = (uint32_t)page->frames.count;
  }
  return page->frame_numbers[frame] - 1;
}

static json_t *frame_value(HtmlPage *page, FrameId id) {
  const Profile *profile = page->profile;
  const ProfileNames *names = frame_names(profile, id);
  const ProfileFunction *function = frame_function(profile, id);
  json_t *frame = json_pack("{s:o}", "name", value_text(names->name));
  if (strcmp(names->name, names->full_name) != 0) value_set(frame, "full_name", value_text(names->full_name));
  if (frame_is_inlined(profile, id)) value_set(frame, "inlined", json_true());
  if (!function) return frame;
  value_set(frame, "module", value_text(profile->modules.items[function->module].name));
  value_set(frame, "address", value_count(function->address));
  value_set(frame, "size", value_count(function->size));
  if (function->file != PROFILE_NONE) value_set(frame, "file", value_text(profile_file_path(profile, function->file)));
  if (function->line) value_set(frame, "line", value_count(function->line));
  if (function->parent != PROFILE_NONE) value_set(frame, "part_of", value_count(page_frame(page, function->parent)));
  return frame;
}

void page_end(HtmlPage *page) {
  json_t *frames = json_array();
  for (size_t i = 0; i < page->frames.count; i++) value_push(frames, frame_value(page, page->frames.items[i]));
  page_add_part(page, frames, "frames");
  fputs(strstr(html_shell, parts_marker) + strlen(parts_marker), page->stream);

  for (size_t i = 0; i < page->profile->files.count; i++) source_text_free(&page->sources[i]);
  free(page->sources);
  free(page->frame_numbers);
  VECTOR_FREE(&page->frames);
  libdeflate_free_compressor(page->compressor);
}

const SourceText *page_source(HtmlPage *page, uint32_t file) {
  SourceText *text = &page->sources[file];
  if (!text->path) *text = source_text_read(&page->profile->files.items[file], &page->options->source_map);
  return text;
}

json_t *page_source_line(HtmlPage *page, uint32_t file, uint32_t line) {
  if (file == PROFILE_NONE || page->options->without_source) return json_null();
  const char *bytes = source_text_line(page_source(page, file), line);
  if (!bytes) return json_null();
  Text text = {0};
  for (uint32_t code; *bytes && text.count < MAX_LINE_BYTES;) {
    size_t length = text_decode(bytes, &code);
    if (!length) length = 1;
    if (*bytes == '\t')
      text_add_repeated(&text, ' ', TAB_COLUMNS - text.count % TAB_COLUMNS);
    else
      text_add_bytes(&text, bytes, length);
    bytes += length;
  }
  if (*bytes) text_add(&text, "…");
  json_t *value = value_text(text_string(&text));
  VECTOR_FREE(&text);
  return value;
}
