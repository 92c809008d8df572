#include "core/runtime/worker/worker_main.hpp"

#include <peerproof/health.h>
#include <peerproof/inventory.h>
#include <peerproof/programs.h>
#include <peerproof/reuse.h>
#include <sys/prctl.h>

#include <cstdio>

#include "core/runtime/wire/loader_path.hpp"
#include "core/runtime/worker/abi_struct.hpp"
#include "core/runtime/worker/backend_stack.hpp"
#include "core/runtime/worker/loaded_plugin.hpp"
#include "core/runtime/worker/process_state.hpp"
#include "core/runtime/worker/ranks_extension.hpp"
#include "core/runtime/worker/reader_task.hpp"
#include "core/runtime/worker/verify_extension.hpp"

namespace peerproof::core {
namespace {

// Runs no destructors: those of a plugin or a driver may hang, and the kernel frees everything.
[[noreturn]] void finish_task(const PluginHost& host, pp_status status) {
  std::fflush(nullptr);
  const std::string message = status == PP_OK ? "" : host.abi().last_error(&host.abi());
  host.supervisor().send(to_frame(msg::Done{status, message}));
  _exit(0);
}

// Answers for each file in turn, so that the supervisor knows which one killed it.
void list_plugins(const PluginHost& host, const msg::ListTask& task) {
  for (const std::string& file : task.files) {
    msg::PluginListed answer;
    const pp_status status =
        guarded(host.abi(), [&] { answer.plugin = LoadedPlugin(file).describe(); });
    if (status != PP_OK) answer.problem = host.abi().last_error(&host.abi());
    ++host.supervisor().heartbeat().beats;
    host.supervisor().send(to_frame(answer));
  }
}

void review_errors(const PluginHost& host, const pp_inventory_extension* inventory,
                   const std::vector<std::string>& ids) {
  if (inventory == nullptr || current_shape(inventory).review == nullptr) {
    throw Error(PP_UNAVAILABLE, "this backend does not judge them");
  }
  std::vector<const char*> list;
  list.reserve(ids.size());
  for (const auto& id : ids) list.push_back(id.c_str());
  check(host.abi(), inventory->review(inventory, list.data()));
}

// Null if the backend does not say.
Json logged_events(const PluginHost& host, const BackendStack& backend) {
  const auto* health =
      static_cast<const pp_health_extension*>(backend.extension(PP_HEALTH_EXTENSION));
  if (health == nullptr || current_shape(health).events == nullptr) return {};
  const char* text = nullptr;
  check(host.abi(), health->events(health, &text));
  return parse_json(text);
}

// Lists the devices, then answers questions about the machine until it is told to stop.
void serve_inventory(const PluginHost& host, const msg::InventoryTask& task) {
  const BackendStack backend(host, task.run, task.backend);
  SupervisorClient& supervisor = host.supervisor();
  supervisor.send(to_frame(msg::InventoryReply{backend.enumerate()}));
  const auto* inventory =
      static_cast<const pp_inventory_extension*>(backend.extension(PP_INVENTORY_EXTENSION));
  for (Frame request = supervisor.receive(); !request.is<msg::CloseBackend>();
       request = supervisor.receive()) {
    // Describing the machine may have to start the driver, which takes longer than a stall.
    const bool describes = request.is<msg::DescribeMachine>();
    supervisor.heartbeat().activity = describes ? PP_ACTIVITY_STARTUP : PP_ACTIVITY_LOCAL;
    msg::InventoryReply reply;
    const pp_status status = guarded(host.abi(), [&] {
      if (const auto review = request.get_if<msg::ReviewErrors>()) {
        review_errors(host, inventory, review->ids);
        reply.content = logged_events(host, backend);
        return;
      }
      if (inventory == nullptr) return;
      const char* text = nullptr;
      check(host.abi(),
            describes
                ? inventory->describe(inventory, &text)
                : inventory->sample(inventory, request.get<msg::SampleCounters>().device, &text));
      reply.content = parse_json(text);
    });
    if (status != PP_OK) reply.problem = host.abi().last_error(&host.abi());
    supervisor.send(to_frame(reply));
  }
}

// Its last message for a probe that has succeeded.
msg::Done prepare_to_stay(const PluginHost& host, const BackendStack& backend,
                          const ProcessState& start) {
  const auto* reuse = static_cast<const pp_reuse_extension*>(backend.extension(PP_REUSE_EXTENSION));
  const pp_host& abi = host.abi();
  const auto ask = [&] { host.supervisor().call(to_frame(msg::MayStay{})); };
  if (reuse == nullptr || guarded(abi, ask) != PP_OK) return {};
  msg::Done done;
  const pp_status status = guarded(abi, [&] {
    Host(abi).progress(PP_ACTIVITY_LOCAL, "preparing for the next probe");
    check(abi, reuse->prepare(reuse));
    done.stays = true;
    start.restore();
  });
  done.is_spent = status != PP_OK;
  if (done.is_spent) {
    host.supervisor().send(to_frame(
        msg::Log{PP_LOG_DEBUG, std::string("is not used again: ") + abi.last_error(&abi)}));
  }
  return done;
}

[[noreturn]] void run_without_backend(PluginHost& host, const pp_probe& probe, pp_run run,
                                      const BackendChoice& choice) {
  if (!choice.layers.empty()) {
    const EntryPoint& innermost = choice.layers.front();
    run.advice = named(LoadedPlugin(innermost.file).backends, innermost.name).advice;
  }
  const RanksExtension ranks(host);
  host.offer([&](std::string_view id) -> const void* {
    return id == PP_RANKS_EXTENSION ? &ranks.abi() : nullptr;
  });
  finish_task(host, probe.run(&host.abi(), &run));
}

msg::Done run_probe_task(PluginHost& host, const msg::ProbeTask& task,
                         const std::string& argument) {
  const ProcessState start;
  for (const auto& [name, param] : task.probe.params) host.add_param(name, param);
  const LoadedPlugin plugin(task.probe.file);
  const pp_probe& probe = named(plugin.probes, task.probe.name);
  std::deque<pp_device_info> infos;
  std::vector<const pp_device_info*> devices;
  for (const auto& device : task.devices) {
    infos.push_back({sizeof(pp_device_info), device.number, device.node, device.id.c_str(),
                     device.uuid.c_str(), device.pci.c_str(), device.model.c_str(), device.numa,
                     device.ordinal, device.physical, device.memory_bytes, device.busy ? 1 : 0});
    devices.push_back(&infos.back());
  }
  devices.push_back(nullptr);
  pp_run run{.struct_size = sizeof(pp_run),
             .seed = task.run.seed,
             .directory = task.run.directory.empty() ? nullptr : task.run.directory.c_str(),
             .stall_seconds = task.stall,
             .devices = devices.data(),
             .device_count = infos.size(),
             .node = task.run.node,
             .node_count = task.run.node_count,
             .role = task.place.role.empty() ? nullptr : task.place.role.c_str(),
             .rank = task.place.rank,
             .rank_count = task.place.rank_count,
             .argument = argument.data(),
             .argument_size = argument.size(),
             .attempt = task.place.attempt};
  if (task.only_check) {
    check(host.abi(), probe.check(&host.abi(), &run));
    return {};
  }
  if ((probe.flags & PP_PROBE_NEEDS_NO_BACKEND) != 0) {
    run_without_backend(host, probe, run, task.backend);
  }

  const BackendStack backend(host, task.run, task.backend);
  run.advice = backend.advice();
  const RanksExtension ranks(host);
  Probe running(host.abi(), run);
  const pp_verify_extension verify = verify_extension(running);
  host.offer([&](std::string_view id) -> const void* {
    if (id == PP_VERIFY_EXTENSION) return &verify;
    return id == PP_RANKS_EXTENSION ? &ranks.abi() : backend.extension(std::string(id));
  });
  const pp_status status = probe.run(&host.abi(), &run);
  // Closing a backend whose device has hung may never return.
  if (status != PP_OK) finish_task(host, status);
  host.offer({});
  return prepare_to_stay(host, backend, start);
}

void write_report(PluginHost& host, const msg::ReportTask& task, const std::string& document) {
  for (const auto& [name, param] : task.reporter.params) host.add_param(name, param);
  const LoadedPlugin plugin(task.reporter.file);
  struct Output {
    const PluginHost& host;
    std::string text;
  } output{host, {}};
  const pp_report report{sizeof(pp_report), &output, document.c_str(), task.color ? 1 : 0,
                         [](const pp_report* self, const char* text, std::size_t size) noexcept {
                           auto& to = *static_cast<Output*>(self->self);
                           return guarded(to.host.abi(), [&] {
                             if (size > 256_MiB - to.text.size())
                               throw Error(PP_FAILED, "its output exceeds 256 MiB");
                             to.text.append(text, size);
                           });
                         }};
  check(host.abi(), named(plugin.reporters, task.reporter.name).report(&host.abi(), &report));
  for (std::size_t offset = 0; offset < output.text.size(); offset += 1_MiB) {
    host.supervisor().send(to_frame(msg::ReportText{}, output.text.substr(offset, 1_MiB)));
  }
}

msg::Done run_task(PluginHost& host, const Frame& task) {
  if (task.is<msg::ListTask>()) {
    list_plugins(host, task.get<msg::ListTask>());
  } else if (task.is<msg::InventoryTask>()) {
    serve_inventory(host, task.get<msg::InventoryTask>());
  } else if (task.is<msg::ReportTask>()) {
    write_report(host, task.get<msg::ReportTask>(), task.payload);
  } else if (task.is<msg::ReadTask>()) {
    run_reader_task(host, task.get<msg::ReadTask>());
  } else if (!task.is<msg::CloseBackend>()) {
    return run_probe_task(host, task.get<msg::ProbeTask>(), task.payload);
  }
  return {};
}

}  // namespace

void run_worker() {
  // It was started as /proc/self/exe, and would show as "exe" in ps and top.
  prctl(PR_SET_NAME, "peerproof");
  restore_loader_path();
  SupervisorClient supervisor;
  while (true) {
    const Frame task = supervisor.receive();
    PluginHost host(supervisor);
    host.abi().set_error(&host.abi(), "");
    msg::Done done;
    const pp_status status = guarded(host.abi(), [&] { done = run_task(host, task); });
    if (!done.stays) finish_task(host, status);
    std::fflush(nullptr);
    supervisor.send(to_frame(done));
  }
}

}  // namespace peerproof::core
