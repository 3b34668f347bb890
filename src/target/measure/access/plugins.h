// The plug-ins of the run: loading them, calling them, and naming the one that fails. Unless noted, all of this needs
// the engine lock.
#pragma once

#include "engine/code_map.h"
#include "measure/access/plugin.h"
#include "measure/access/records.h"
#include "x86/accesses.h"

extern Plugin plugins[RAW_MAX_TOOLS];
extern size_t plugin_count;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `plugin` is being declared
#define EACH_PLUGIN(plugin) for (Plugin *plugin = plugins; (plugin) < plugins + plugin_count; (plugin)++)

// Says whose code the thread runs from now on; NULL for none.
void plugins_enter(Plugin *plugin);

#define PLUGIN_CALL(plugin, callback, ...) \
  do {                                     \
    if (!(plugin)->tool.callback) break;   \
    plugins_enter(plugin);                 \
    (plugin)->tool.callback(__VA_ARGS__);  \
    plugins_enter(NULL);                   \
  } while (0)

// Before there are threads. Returns all that they want. If one is unfit, the run is refused; after exec, it is left
// out.
uint32_t plugins_load(void);
// Once the process is recorded.
void plugins_start(void);
// No callback runs after this.
void plugins_stop(void);

// Who wants which of the instruction's accesses.
Interest plugins_choose(Located source, const Accesses *accesses);
// The same for the kernel's.
Interest plugins_choose_kernel(void);

// In a signal handler: if the thread is running a plug-in, ends the process and says why.
void plugins_blame(Thread *thread, int signal, uint64_t rip);
