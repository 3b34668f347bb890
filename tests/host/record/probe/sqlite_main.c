// Runs a file of SQL, linked with the distribution's static library so that it has symbols.
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void *context, int count, char **values, char **names) {
  (void)context, (void)names;
  for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "", i + 1 < count ? '|' : '\n');
  return 0;
}

int main(int argc, char **argv) {
  static char script[1 << 16];
  FILE *file = argc < 2 ? NULL : fopen(argv[1], "r");
  if (!file || !fread(script, 1, sizeof script - 1, file)) return 2;
  sqlite3 *database;
  sqlite3_open(":memory:", &database);
  int status = sqlite3_exec(database, script, print_row, NULL, NULL);
  if (status) fprintf(stderr, "%s\n", sqlite3_errmsg(database));
  sqlite3_close(database);
  return status;
}
