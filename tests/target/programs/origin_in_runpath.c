// $ORIGIN in the run path is the program's own folder.
// flags: -Wl,-rpath,$ORIGIN -ldl
#include "helpers.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>

int main(int argc, char **argv) {
  char self[PATH_MAX], origin[PATH_MAX], name[64], link[PATH_MAX + 64];
  struct link_map *library;
  if (argc != 1 || !realpath(argv[0], self)) return 2;
  const char *folder = dirname(self);
  void *resolver = dlopen("libresolv.so.2", RTLD_NOW);
  if (!resolver || dlinfo(resolver, RTLD_DI_LINKMAP, &library)) return 2;
  snprintf(name, sizeof name, "libbeside-%d.so", getpid());
  snprintf(link, sizeof link, "%s/%s", folder, name);
  if (symlink(library->l_name, link)) return 2;
  check("library beside the program", dlopen(name, RTLD_NOW) != NULL);
  unlink(link);
  check("reported origin", !dlinfo(dlopen(NULL, RTLD_NOW), RTLD_DI_ORIGIN, origin) && !strcmp(origin, folder));
  return failures != 0;
}
