// Plug-ins are shared libraries in the engine's own link map, so they use its C library and never the program's.
#include "measure/access/plugins.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "engine/linux/signals.h"
#include "engine/lock.h"
#include "engine/process.h"
#include "engine/reuse/reuse.h"
#include "measure/access/charges.h"
#include "measure/access/settings.h"

enum { OWN_FAILURE = 125, MAX_WARNINGS = 100 };

Plugin plugins[RAW_MAX_TOOLS];
size_t plugin_count;

static Plugin *running;
static const Thread *running_thread;
static bool is_first_process, has_stopped;
static char list[RAW_TOOLS_BYTES + 2];  // a copy of RawHeader.tools
static VECTOR(char *) troubles;         // from before the process was recorded
static jmp_buf refused;
static Error refusal;

void plugins_enter(Plugin *plugin) {
  running = plugin;
  running_thread = plugin ? thread_current() : NULL;
  const RawProcess *process = thread_current()->process->record;
  if (process && process->pid == raw.header->tools_pid)
    raw.header->running_tool = plugin ? (uint32_t)(plugin->path - list) + 1 : 0;
}

// `record` shows this if the first process ends before it is taken back, by whatever means.
static void set_verdict(const char *path, const char *text) {
  if (!is_first_process) return;
  snprintf(raw.header->start_error, sizeof raw.header->start_error, "cannot use the plug-in %.300s: %.680s", path,
           text);
  raw.header->start_status = *text ? OWN_FAILURE : 0;
}

static void reject(const char *path, const Error *err) {
  set_verdict(path, err->text);
  if (is_first_process) _exit(OWN_FAILURE);
  VECTOR_PUSH(&troubles, memory_format("a process ran without the plug-in %s: %s", path, err->text));
}

static bool open_tool(Plugin *plugin, Error *err) {
  void *library = dlopen(plugin->path, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    const char *reason = dlerror();
    size_t length = strlen(plugin->path);
    bool names_it = strncmp(reason, plugin->path, length) == 0 && reason[length] == ':';
    return error_set(err, "%s; build it with cc -shared $(pkg-config --cflags census)",
                     names_it ? reason + length + 2 : reason);
  }
  const CensusTool *tool = dlsym(library, "census_tool");
  if (!tool) return error_set(err, "it does not define census_tool; see census/tool.h");
  if (tool->api_version != CENSUS_API_VERSION)
    return error_set(err, "it was built for API version %u, and this census has version %d; build it again",
                     tool->api_version, CENSUS_API_VERSION);
  if (tool->size < offsetof(CensusTool, options) || !tool->name || !*tool->name)
    return error_set(err, "its census_tool has no size or no name; begin it with CENSUS_TOOL(\"name\")");
  memcpy(&plugin->tool, tool, MIN(tool->size, sizeof *tool));
  EACH_PLUGIN(other) {
    if (strcmp(other->tool.name, tool->name) == 0) return error_set(err, "the tool %s is given twice", tool->name);
  }
  return true;
}

uint32_t plugins_load(void) {
  memcpy(list, raw.header->tools, RAW_TOOLS_BYTES);
  is_first_process = !raw.header->last_log;
  if (is_first_process) raw.header->tools_pid = (uint32_t)getpid();
  heap_host_guests();
  uint32_t wants = 0;
  for (char *path = list, *next; *path && plugin_count < RAW_MAX_TOOLS; path = next) {
    char *settings = path + strlen(path) + 1;
    next = MIN(settings + strlen(settings) + 1, list + RAW_TOOLS_BYTES);
    Plugin *plugin = &plugins[plugin_count];
    *plugin = (Plugin){.path = path, .index = (unsigned)plugin_count};
    Error err;
    set_verdict(path, "it crashed or exited while it was being loaded");
    if (open_tool(plugin, &err) && settings_apply(plugin, settings, &err))
      wants |= plugins[plugin_count++].tool.wants;
    else
      reject(path, &err);
    set_verdict(path, "");
  }
  uint32_t wishes[RAW_MAX_TOOLS][3] = {0};
  EACH_PLUGIN(plugin) {
    const CensusTool *tool = &plugin->tool;
    records_anonymous_readers |= !!(tool->wants & CENSUS_ANONYMOUS_READS) << plugin->index;
    memcpy(wishes[plugin->index], (uint32_t[]){tool->wants, !!tool->accesses, !!tool->choose}, sizeof *wishes);
  }
  reuse_rely_on(hash_bytes(wishes, sizeof wishes));
  return wants;
}

static void start(Plugin *plugin) {
  plugin->is_starting = true;
  if (setjmp(refused) == 0) {
    PLUGIN_CALL(plugin, start, );
  } else {
    plugins_enter(NULL);
    reuse_forbid();
    reject(plugin->path, &refusal);
    plugin->tool = (CensusTool){.name = plugin->tool.name};
  }
  plugin->is_starting = false;
}

void plugins_start(void) {
  if (is_first_process)  // any other may have one of these pending
    signals_set_mask(~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE)));
  EACH_PLUGIN(plugin) {
    set_verdict(plugin->path, "it crashed or exited in `start`");
    start(plugin);
    if (plugin->tool.choose && !plugin->is_choice_pure) reuse_forbid();
    set_verdict(plugin->path, "");
  }
  fflush(NULL);
  VECTOR_EACH(trouble, &troubles) process_warn(thread_current()->process, RAW_GAP_COUNTS, "%s", *trouble);
}

void plugins_stop(void) {
  EACH_PLUGIN(plugin) plugin->tool = (CensusTool){.name = plugin->tool.name};
  has_stopped = plugin_count;
}

static uint32_t traits_of(Located source, const Accesses *accesses, const char *module) {
  Flow flow = source.instruction->flow;
  bool uses_stack = false;
  for (size_t i = 0; i < accesses->count; i++) uses_stack |= accesses->operands[i].memory.base == RSP;
  uses_stack |= strcmp(accesses_mnemonic(accesses), "leave") == 0;
  bool is_branch = flow_is_conditional(flow) || flow == FLOW_JUMP || flow == FLOW_INDIRECT_JUMP;
  return (flow_is_call(flow) ? CENSUS_IS_CALL : 0) | (flow == FLOW_RETURN ? CENSUS_IS_RETURN : 0) |
         (is_branch ? CENSUS_IS_BRANCH : 0) | (accesses->is_atomic ? CENSUS_IS_ATOMIC : 0) |
         (accesses->reach == REACH_REPEATED ? CENSUS_IS_REPEATED : 0) | (uses_stack ? CENSUS_USES_STACK : 0) |
         (module && strcmp(module, process_program_path()) == 0 ? CENSUS_IN_PROGRAM : 0);
}

static uint32_t ask(Plugin *plugin, Located source, const Accesses *accesses) {
  CodeFile file = {0};
  code_map_file(source.address, &file);
  CensusInstruction instruction = {sizeof instruction,
                                   source.address,
                                   source.bytes,
                                   source.instruction->length,
                                   .traits = traits_of(source, accesses, file.path),
                                   .mnemonic = accesses_mnemonic(accesses),
                                   .module = file.path};
  for (size_t i = 0; i < accesses->count; i++) instruction.accesses |= accesses->operands[i].kinds;
  plugins_enter(plugin);
  uint32_t wanted = plugin->tool.choose(&instruction);
  plugins_enter(NULL);
  return wanted;
}

static void add_interest(Interest *interest, const Plugin *plugin, uint32_t wanted) {
  Consumers bit = plugin->tool.accesses ? (Consumers)(1 << plugin->index) : 0;
  if (wanted & CENSUS_READ) interest->reads |= bit;
  if (wanted & CENSUS_WRITE) interest->writes |= bit;
  if (wanted & CENSUS_EXECUTE) interest->executions |= bit;
}

Interest plugins_choose(Located source, const Accesses *accesses) {
  if (has_stopped) reuse_forbid();
  Interest interest = {0};
  EACH_PLUGIN(plugin) {
    add_interest(&interest, plugin, plugin->tool.choose ? ask(plugin, source, accesses) : plugin->tool.wants);
  }
  return interest;
}

Interest plugins_choose_kernel(void) {
  Interest interest = {0};
  EACH_PLUGIN(plugin) {
    uint32_t kinds = plugin->tool.wants & CENSUS_MEMORY;
    if (plugin->tool.wants & CENSUS_KERNEL) add_interest(&interest, plugin, kinds ? kinds : CENSUS_MEMORY);
  }
  return interest;
}

void plugins_blame(Thread *thread, int signal, uint64_t rip) {
  if (thread != running_thread) return;
  const Plugin *plugin = running;
  plugins_enter(NULL);
  Dl_info where;
  Error err;
  error_set(&err, "crashed with SIG%s", sigabbrev_np(signal));
  if (signal != SIGABRT && dladdr((void *)rip, &where))
    error_append(&err, " at %s+%#lx", basename(where.dli_fname), (unsigned long)(rip - (uint64_t)where.dli_fbase));
  if (plugin->is_starting && is_first_process) {
    error_prefix(&err, "in `start`");
    reject(plugin->path, &err);
  }
  process_warn(thread->process, RAW_GAP_COUNTS, "the plug-in %s (%s) %s, which ended a process", plugin->tool.name,
               plugin->path, err.text);
  process_set_end(thread->process, RAW_END_FAILED, OWN_FAILURE);
  engine_die("the plug-in %s (%s) %s", plugin->tool.name, plugin->path, err.text);
}

// The rest of the engine has no vector registers to spare, but these may be passed floats.
#define TAKES_FLOATS __attribute__((target("sse2")))

TAKES_FLOATS void census_warn(const char *format, ...) {
  static Map given;
  Error warning;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(warning.text, sizeof warning.text, format, arguments);
  va_end(arguments);
  uint64_t key = hash_string(warning.text);
  if (!running || given.count == MAX_WARNINGS || map_get(&given, key)) return;
  map_put(&given, key, 1);
  process_warn(thread_current()->process, RAW_GAP_NONE, "%s: %s", running->tool.name, warning.text);
}

TAKES_FLOATS void census_refuse(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(refusal.text, sizeof refusal.text, format, arguments);
  va_end(arguments);
  if (!refusal.text[0]) error_set(&refusal, "it refused the run");
  if (running && running->is_starting) longjmp(refused, 1);
  engine_die("the plug-in %s gave up: %s", running ? running->tool.name : "", refusal.text);
}

void census_choice_is_pure(void) {
  if (running && running->is_starting) running->is_choice_pure = true;
}

CensusMetric census_metric_define(const CensusMetricInfo *info) {
  if (!running || !running->is_starting) census_refuse("it defines a metric outside `start`");
  CensusMetricInfo known = {0};
  memcpy(&known, info, MIN(info->size, sizeof known));
  if (!known.name || !*known.name || known.kind > CENSUS_METRIC_FINDING)
    census_refuse("a CensusMetricInfo needs its size, a kind and a name");
  CensusMetric metric = charges_define(running->tool.name, &known);
  if (!metric) census_refuse("the run has too many metrics for %s", known.name);
  return metric;
}

CensusMetric census_metric(const char *name, const char *unit) {
  return census_metric_define(&(CensusMetricInfo){sizeof(CensusMetricInfo), CENSUS_METRIC_SUM, name, .unit = unit});
}
