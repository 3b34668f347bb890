// Usage: import_raw RAW PROFILE
// Imports a raw file. For each line on standard input, it first polls until there is no work, and answers with a line.
#include <stdio.h>

#include "import/import.h"

int main(int count, char **arguments) {
  Error err = {"usage: import_raw RAW PROFILE"};
  Importer *importer = count == 3 ? import_open(arguments[1], NULL, &err) : NULL;
  bool saved = false;
  if (importer) {
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
      while (import_poll(importer)) continue;
      puts("idle");
    }
    Profile *profile = import_finish(importer, &(ImportRun){0});
    saved = profile_write(profile, arguments[2], NULL, &err);
    profile_free(profile);
  }
  import_close(importer);
  if (!saved) fprintf(stderr, "%s\n", err.text);
  return !saved;
}
