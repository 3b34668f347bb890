// Runs a Lua script, linked with the distribution's static library so that it has symbols.
//
// Lua hashes addresses and the time. With REPEATABLE, and without PIE, none of those varies, so neither do its calls.
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

static char script[4096];
static int status;

#ifdef REPEATABLE
time_t time(time_t *result) { return result ? *result = 0 : 0; }

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
  static _Alignas(16) char memory[64 << 20];
  static size_t used;
  (void)context;
  if (!size || size > sizeof memory - used) return NULL;
  void *block = memory + used;
  used += (size + 15) / 16 * 16;
  return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}
#define luaL_newstate() lua_newstate(allocate, NULL)
#endif

static void run(void) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  status = luaL_dofile(state, script);
  if (status) fprintf(stderr, "%s\n", lua_tostring(state, -1));
  lua_close(state);
}

int main(int argc, char **argv) {
  snprintf(script, sizeof script, "%s", argc > 1 ? argv[1] : "");
#ifdef REPEATABLE
  static char stack[4 << 20];
  static ucontext_t outer, inner;
  getcontext(&inner);
  inner.uc_stack = (stack_t){stack, 0, sizeof stack};
  inner.uc_link = &outer;
  makecontext(&inner, run, 0);
  swapcontext(&outer, &inner);
#else
  run();
#endif
  return status;
}
