// Writes the page around its parts. A small part is plain JSON, and a large one is deflated and in base 64.
#include "html/page.h"

#include <libdeflate.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"

enum { MAX_PLAIN_BYTES = 2 << 10, COMPRESSION_LEVEL = 2 };

extern const char html_shell[];
static const char parts_marker[] = "<!-- parts -->";

HtmlPage page_begin(const Profile *profile, const HtmlOptions *options, FILE *stream) {
  fwrite(html_shell, 1, (size_t)(strstr(html_shell, parts_marker) - html_shell), stream);
  HtmlPage page = {profile,
                   options,
                   stream,
                   libdeflate_alloc_compressor(COMPRESSION_LEVEL),
                   .labels = labels_make(profile),
                   .sources = memory_zeroed(profile->files.count, sizeof(SourceText))};
  for (size_t i = 0; i < profile->files.count; i++)
    map_put(&page.files, (uintptr_t)profile->files.items[i].path, i + 1);
  return page;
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

void page_end(HtmlPage *page) {
  fputs(strstr(html_shell, parts_marker) + strlen(parts_marker), page->stream);

  for (size_t i = 0; i < page->profile->files.count; i++) source_text_free(&page->sources[i]);
  free(page->sources);
  map_free(&page->files);
  map_free(&page->subjects);
  map_free(&page->frame_numbers);
  labels_free(&page->labels);
  VECTOR_FREE(&page->frames);
  libdeflate_free_compressor(page->compressor);
}

uint32_t page_file_at(const HtmlPage *page, const char *path) {
  return (uint32_t)map_get(&page->files, (uintptr_t)path) - 1;
}

const SourceText *page_shown_source(HtmlPage *page, uint32_t file) {
  if (file == PROFILE_NONE || page->options->without_source) return NULL;
  SourceText *text = &page->sources[file];
  if (!text->path) *text = source_text_read(&page->profile->files.items[file], &page->options->source_map);
  return text;
}

void page_describe_source(HtmlPage *page, uint32_t file, json_t *value) {
  const SourceText *text = page_shown_source(page, file);
  if (text && text->state == SOURCE_CHANGED) value_set(value, "is_changed", json_true());
  if (text && text->state == SOURCE_UNREADABLE) value_set(value, "unreadable", value_text(text->cause));
}
