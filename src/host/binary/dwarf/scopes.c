// Entries lie in the order of the tree, so an entry's scope is found by its address.
#include "binary/dwarf/scopes.h"

#include "base/search.h"
#include "binary/dwarf/entries.h"

enum { MAX_STEPS = 32 };

void scopes_enter(Scopes *scopes, Dwarf_Die *die) {
  VECTOR_PUSH(&scopes->all, (Scope){*die, .parent = scopes->open});
  scopes->open = (uint32_t)scopes->all.count;
}

void scopes_leave(Scopes *scopes, const void *last) {
  Scope *scope = &scopes->all.items[scopes->open - 1];
  scope->last = last;
  scopes->open = scope->parent;
}

// The one in which the entry was first declared, or NULL.
static const Scope *scope_of(const Scopes *scopes, Dwarf_Die die) {
  Dwarf_Attribute link;
  for (int i = 0; i < MAX_STEPS &&
                  (dwarf_attr(&die, DW_AT_abstract_origin, &link) || dwarf_attr(&die, DW_AT_specification, &link));
       i++)
    if (!die_follow(&link, &die)) return NULL;
  size_t number = SEARCH(i, 0, scopes->all.count, scopes->all.items[i].die.addr < die.addr);
  while (number && scopes->all.items[number - 1].last < die.addr) number = scopes->all.items[number - 1].parent;
  return number ? &scopes->all.items[number - 1] : NULL;
}

char *scopes_qualify(const Scopes *scopes, Dwarf_Die *call, const char *name) {
  char *whole = NULL;
  const Scope *scope = scope_of(scopes, *call);
  for (int i = 0; scope && i < MAX_STEPS; i++, scope = scope_of(scopes, scope->die)) {
    Dwarf_Die die = scope->die;
    const char *outer = die_name(&die);
    if (!outer) outer = dwarf_tag(&die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
    char *longer = memory_format("%s::%s", outer, whole ? whole : name);
    free(whole);
    whole = longer;
  }
  return whole;
}
