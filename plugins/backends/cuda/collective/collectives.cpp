#include "plugins/backends/cuda/collective/collectives.hpp"

#include <fmt/core.h>

#include <cstring>
#include <fstream>

#include "plugins/backends/cuda/collective/communicator.hpp"
#include "plugins/backends/cuda/collective/nccl_failure.hpp"
#include "plugins/backends/cuda/collective/nccl_process.hpp"
#include "plugins/backends/cuda/collective/nccl_setup.hpp"
#include "plugins/common/collective/sums.hpp"

namespace peerproof::cuda {
namespace {

static_assert(sizeof(ncclUniqueId) == sizeof(pp_collective_id));

NcclCommunicator& own_communicator(pp_communicator* communicator) {
  return *static_cast<NcclCommunicator*>(communicator);
}

}  // namespace

Collectives::Collectives(const Host& host, const pp_backend_config& config, Gpus& gpus,
                         backend::DeviceOperations& devices)
    : CollectiveOperations(host),
      gpus_(gpus),
      devices_(devices),
      node_(config.node),
      is_loopback_(config.loopback > 0) {}

void Collectives::load(const pp_collective_setup* setup) {
  if (device_) throw Error(PP_FAILED, "the collective library is loaded twice");
  device_ = setup->device;
  spans_nodes_ = setup->spans_nodes != 0;
  if (setup->log_file != nullptr) log_file_ = setup->log_file;

  const auto settings = collective::Settings::inherited();
  description_.settings = settings.all();
  description_.obstacle = interface_obstacle(settings, running_interfaces(), spans_nodes_);
  begin_nccl_use(*setup, settings);
  for (const auto& [name, value] : nccl_overrides(*setup, node_, is_loopback_)) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }
  const NcclLibrary& library = nccl_.emplace(setup->library);
  description_.library = library.path;
  if (!library.passed_over.empty()) description_.passed_over = library.passed_over;
  description_.version = library.version;
  if (!is_loopback_) return;
  for (const auto& [name, value] : shared_gpu_overrides(library.version_code, settings, node_)) {
    setenv(name.c_str(), value.value_or("").c_str(), 1);
  }
}

const NcclLibrary& Collectives::nccl() const {
  if (!nccl_) throw Error(PP_FAILED, "the collective library is not loaded");
  return *nccl_;
}

NcclLog Collectives::log() const {
  std::ifstream file(log_file_);
  return read_nccl_log(file);
}

void Collectives::describe(const char** json) {
  NcclLog told = log();
  description_.connections = std::move(told.connections);
  description_.choices = std::move(told.choices);
  description_.multicast = told.multicast;
  if (!told.shared_memory_warning.empty()) {
    description_.obstacle = shared_memory_obstacle(told.shared_memory_warning);
  }
  answer_ = json_of(description_);
  *json = answer_.c_str();
}

// NCCL gives one result for all of CUDA's errors, but a sticky one shows again in the next call.
bool Collectives::has_sticky_error() const {
  try {
    std::uint64_t free = 0;
    devices_.free_memory(device_.value_or(0), &free);
    return false;
  } catch (const Error& error) {
    return error.status() == PP_DEVICE_LOST;
  }
}

void Collectives::check_nccl(ncclResult_t result, const char* call) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  const NcclLog told = log();
  std::string detail = nccl().last_error(nullptr);
  NcclCause cause =
      cause_of({.result = result,
                .warnings = told.warnings + detail,
                .is_starting = !has_started_,
                .spans_nodes = spans_nodes_,
                .is_mig_slice = gpus_.device(device_.value_or(0)).uuid.starts_with("MIG"),
                .lacks_numa_calls = lacks_numa_calls()});
  if (!told.shared_memory_warning.empty()) cause = {PP_UNAVAILABLE};
  if (result == ncclUnhandledCudaError && has_sticky_error()) cause = {PP_DEVICE_LOST};
  // Between nodes, a filter that leaves no interface is the better explanation.
  if (cause.obstacle && !(spans_nodes_ && description_.obstacle))
    description_.obstacle = cause.obstacle;
  // The last warning is often only an echo of the first.
  if (!told.first_warning.empty() && !detail.starts_with(told.first_warning)) {
    detail = fmt::format("{}; before that: {}", detail, told.first_warning);
  }
  throw Error(cause.status, fmt::format("{}: {}: {}", call, nccl().error_string(result), detail));
}

void Collectives::make_id(pp_collective_id* id) {
  const NcclLibrary& library = nccl();
  // NCCL would otherwise make a context on the first GPU.
  gpus_.use(device_.value_or(0));
  ncclUniqueId made{};
  check_nccl(library.get_unique_id(&made), "ncclGetUniqueId");
  std::memcpy(id, &made, sizeof made);
}

void Collectives::create(const pp_world* world, pp_communicator** communicator) {
  collective::check_world(*world, device_);
  gpus_.use(world->members[world->rank].device);
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  ncclUniqueId id{};
  std::memcpy(&id, &world->id, sizeof id);

  ncclComm_t handle = nullptr;
  const ncclResult_t result =
      nccl().init_rank(&handle, world->member_count, id, world->rank, &config);
  auto made = std::make_unique<NcclCommunicator>(nccl(), handle, *world);
  check_nccl(result, "ncclCommInitRankConfig");
  *communicator = made.release();
}

void Collectives::poll(pp_communicator* communicator, std::int32_t* ready) {
  NcclCommunicator& own = own_communicator(communicator);
  ncclResult_t state = ncclSuccess;
  check_nccl(nccl().get_async_error(own.handle(), &state), "ncclCommGetAsyncError");
  check_nccl(state, "NCCL");
  *ready = state == ncclSuccess ? 1 : 0;
  if (state != ncclSuccess) return;
  has_started_ = true;
  if (!own.is_recording()) return;
  gpus_.use(device_.value_or(0));
  own.launch_recorded();
}

cudaStream_t Collectives::use(const pp_stream* stream) {
  gpus_.use(stream->device);
  return static_cast<cudaStream_t>(stream->native);
}

void Collectives::start(pp_communicator* communicator, const pp_stream* stream,
                        const pp_collective* request) {
  constexpr std::uint64_t collectives_between_looks = 4096;
  if (++collectives_started_ % collectives_between_looks == 0) shorten_nccl_log();
  const auto [result, call] = own_communicator(communicator).start(use(stream), *request);
  check_nccl(result, call);
}

void Collectives::drop_graphs(pp_communicator* communicator) {
  gpus_.use(device_.value_or(0));
  own_communicator(communicator).drop_graphs();
}

}  // namespace peerproof::cuda
