// Asks the file system.
#include "base/file_identity.h"

bool file_identify(const char *path, FileIdentity *identity) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  *identity = file_identity(&status);
  return true;
}
