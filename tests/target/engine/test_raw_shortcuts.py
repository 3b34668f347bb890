"""A process reopens the raw file to save time. The program cannot tell, and no other file is touched."""
import pytest

from engine.counted import assert_counts, build_with_work, work_counts
from raw_builder import header_offset

FIND_RAW_FILE = """
    #include <glob.h>
    static char *raw_path(void) {
      char pattern[PAGE];
      glob_t found;
      snprintf(pattern, sizeof pattern, "%s/*.raw", getenv("TMPDIR"));
      return glob(pattern, 0, NULL, &found) ? NULL : found.gl_pathv[0];
    }"""


def test_a_file_that_takes_the_raw_files_name_is_left_alone(census, build):
    census.record(build_with_work(build, FIND_RAW_FILE + """
        #include <sys/stat.h>
        static void child(void) { work(2000); }
        int main(void) {
          char *path = raw_path();
          struct stat status;
          if (stat(path, &status) || unlink(path)) return 2;
          int file = creat(path, 0600);
          if (ftruncate(file, status.st_size) || in_child(child)) return 3;
          work(1000);
          return lseek(file, 0, SEEK_DATA) != -1;
        }"""))
    assert census.json("report")["complete"]
    assert_counts(census, work_counts(1000, 2000))


def test_a_new_namespace_can_make_the_raw_files_mount_read_only(census, build):
    program = build_with_work(build, """
        #include <sys/mount.h>
        static void protect(void) {
          check("read-only", !mount(NULL, getenv("TMPDIR"), NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL));
        }
        int main(void) {
          skip_unless(!unshare(CLONE_NEWUSER | CLONE_NEWNS), "namespaces");
          skip_unless(!mount(getenv("TMPDIR"), getenv("TMPDIR"), NULL, MS_BIND, NULL), "mount");
          in_child(protect);
        }""")
    if census.native(program).stdout != "read-only: ok\n":
        pytest.skip("cannot mount in a private namespace")
    assert census.record(program).stdout == "read-only: ok\n"


def test_a_process_that_shares_descriptors_sees_none_of_the_engines(census, build):
    census.record(build_with_work(build, """
        int main(void) {
          int lowest = dup(1), seen = 0;
          close(lowest);
          for (int i = 0; i < 40; i++) {
            pid_t child = syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
            if (!child) kill(getpid(), SIGKILL);
            while (!waitpid(child, NULL, WNOHANG)) seen |= fcntl(lowest, F_GETFD) != -1;
          }
          return seen;
        }"""))


def test_an_overwritten_header_gives_no_part_of_the_file_twice(census, build):
    census.record(build_with_work(build, FIND_RAW_FILE + f"""
        int main(void) {{
          uint64_t used = 5 * PAGE;
          work(1000);
          if (pwrite(open(raw_path(), O_WRONLY), &used, sizeof used, {header_offset("used")}) < 0) return 2;
          char *code = map_pages(NULL, 16, RWX, 0);
          for (int i = 0; i < 8000; i++) write_constant_function(code + 8 * i, i);
          for (int i = 0; i < 8000; i++) failures += call(code + 8 * i) != i;
          return failures != 0;
        }}"""))
    assert not census.json("report")["complete"]
    assert_counts(census, work_counts(1000))
