// A step of the build: census-manual MAN_PAGE BASH_COMPLETION ZSH_COMPLETION.
#include "cli/manual/manual.h"

int main(int argc, char **argv) {
  static void (*const WRITERS[])(FILE *) = {write_man_page, write_bash_completion, write_zsh_completion};
  if (argc != 1 + COUNT_OF(WRITERS)) {
    fputs("Usage: census-manual MAN_PAGE BASH_COMPLETION ZSH_COMPLETION\n", stderr);
    return 2;
  }
  for (size_t i = 0; i < COUNT_OF(WRITERS); i++) {
    FILE *file = fopen(argv[1 + i], "w");
    if (file) WRITERS[i](file);
    if (!file || ferror(file) | fclose(file)) {
      perror(argv[1 + i]);
      return 1;
    }
  }
  return 0;
}
