#include "transfers.hpp"

#include <fmt/core.h>

#include <peerproof/kit/session.hpp>
#include <peerproof/ucx/path_taken.hpp>

#include "params.hpp"

namespace peerproof::fabric {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Bytes guard = 256;
constexpr Bytes ping_size = 16;
constexpr Bytes pings = 16;
constexpr Bytes simulated_size = 64_KiB;

// Returns the failure of a transfer. Any other error is the process's, and is thrown on.
template <typename Work>
Trouble trouble_of(Work&& work) {
  try {
    const auto error = kit::error_of(work);
    return error ? Trouble{"transfer.error", error->what()} : Trouble{};
  } catch (const Error& error) {
    if (error.status() != PP_TIMED_OUT) throw;
    return {"transfer.hang", error.what()};
  }
}

}  // namespace

Bytes transfer_size(const Probe& probe, const Port& port) {
  const Bytes size = probe.get(params::size);
  if (!probe.is_default(params::size)) return size;
  return port.make == Make::simulated ? simulated_size : DeviceApi(probe).limit_default(size);
}

Transfers::Transfers(const Probe& probe, const ucx::Module& module, LocalPort& local)
    : probe_(probe),
      module_(module),
      local_(local),
      api_(probe),
      network_(probe.find_extension<pp_network_extension>(PP_NETWORK_EXTENSION)),
      size_(transfer_size(probe, local.port)),
      transfers_(static_cast<std::size_t>(probe.get(params::transfers))),
      patience_(probe.get(params::patience)) {}

std::string Transfers::with_error_line(const std::string& message) const {
  const std::string& name = local_.port.name;
  const std::string line = module_.take_error_line(name.substr(0, name.find(':')) + ":");
  return line.empty() ? message : fmt::format("{}. UCX says: \"{}\"", message, line);
}

void Transfers::open_session() {
  Port& port = local_.port;
  const auto open = [&] { session_ = module_.open(local_.options).release(); };
  const auto error = kit::error_of(open);
  if (!error) return;
  port.open_error = with_error_line(error->what());
  if (local_.interface.empty()) return;
  // A job that names no device would go on over TCP, so the port is checked as that would use it.
  local_.options.net_devices = local_.interface;
  kit::error_of(open);
}

void Transfers::offer(Memory& memory, pp_memory_kind kind) {
  const Slot last = landing(ping, 0);
  memory.buffer = api_.allocate(local_.gpu, last.offset + last.size + guard, kind);
  const bool is_cuda = kind == PP_MEMORY_DEVICE && std::string_view(api_.table().api) == "cuda";
  memory.region =
      session_->expose(memory.buffer.address(), memory.buffer.size(), is_cuda).release();
}

Access Transfers::open() {
  Port& port = local_.port;
  // UCX takes the device that is current on this thread for its own.
  if (const auto error = kit::memory_error_of([&] { api_.activate(local_.gpu); })) {
    port.obstacle = port.gpu + " is too full for a context";
    return {};
  }
  stream_ = api_.stream(local_.gpu);
  open_session();
  if (session_ == nullptr) return {};
  if (const auto error = kit::error_of([&] { offer(host_, PP_MEMORY_PINNED); })) {
    (host_.buffer ? port.open_error : port.obstacle) = with_error_line(error->what());
    return {};
  }
  const std::string_view api = api_.table().api;
  if (api != "host" && (api != "cuda" || !session_->supports_cuda())) {
    port.gpu_obstacle = fmt::format("UCX {} has no support for these GPUs", module_.ucx_version());
  } else if (const auto error = kit::error_of([&] { offer(gpu_, PP_MEMORY_DEVICE); })) {
    port.gpu_obstacle = with_error_line(error->what());
    port.refuses_gpu_memory = bool{gpu_.buffer};
  }
  port.is_open = true;
  return {session_->address(), host_.region->key(),
          gpu_.region == nullptr ? "" : gpu_.region->key()};
}

std::vector<Step> Transfers::steps() const {
  std::vector<Step> own(all_steps.begin(), all_steps.end());
  if (gpu_.region == nullptr || assignment_.access.gpu_key.empty()) std::erase_if(own, uses_gpu);
  return own;
}

// The sources come first, then where writes land, where reads land, and the small reads.
Transfers::Slot Transfers::source(std::size_t transfer) const {
  const Bytes stride = (size_ + 3 * guard - 1) / guard * guard;
  return {transfer * stride + guard, size_};
}

Transfers::Slot Transfers::landing(Step step, std::size_t transfer) const {
  if (step == ping) return {source(3 * transfers_).offset, pings * ping_size};
  return source((is_write(step) ? 1 : 2) * transfers_ + transfer);
}

pp_span Transfers::span_of(Step step, Slot slot) const {
  return (uses_gpu(step) ? gpu_ : host_).buffer.span(slot.offset, slot.size);
}

pp_pattern Transfers::pattern_of(const End& from, const End& to, Step step,
                                 std::size_t transfer) const {
  const auto label = static_cast<std::uint64_t>(from.index) << 20U |
                     static_cast<std::uint64_t>(assignment_.round) << 8U | transfer;
  const auto owner = [&](const End& end) { return uses_gpu(step) ? end.gpu_number : PP_HOST; };
  return {probe_.seed(), PP_TRANSFER(owner(from), owner(to), label), 0};
}

pp_network_transfer Transfers::announcement(Step step, std::size_t transfer) const {
  const auto end_of = [&](const End& end) {
    return pp_network_end{end.node,         end.nic,
                          end.rail,         uses_gpu(step) ? end.gpu_number : PP_HOST,
                          end.leaf.c_str(), end.rate};
  };
  return {sizeof(pp_network_transfer), "ucx", end_of(assignment_.partner), end_of(assignment_.own),
          span_of(step, landing(step, transfer))};
}

// The CPU does host memory, so that no GPU has a part in those steps.
void Transfers::write_pattern(Step step, Slot slot, pp_pattern pattern, pp_content content) const {
  const pp_span span = span_of(step, slot);
  if (!uses_gpu(step)) {
    api_.fill_on_cpu(span, pattern, content, content == PP_POISON ? guard : 0);
  } else if (content == PP_POISON) {
    stream_->poison(span, pattern, guard);
  } else {
    stream_->fill(span, pattern);
  }
}

void Transfers::prepare(const Assignment& assignment) {
  assignment_ = assignment;
  report_ = EndReport::blank();
  const End& own = assignment_.own;
  const End& partner = assignment_.partner;
  for (const Step step : steps()) {
    for (std::size_t transfer = 0; transfer < count_of(step); ++transfer) {
      probe_.progress(PP_ACTIVITY_LOCAL, "a fill of the buffers");
      // The partner's reads take what this end writes from.
      if (is_write(step)) {
        write_pattern(step, source(transfer), pattern_of(own, partner, step, transfer), PP_PAYLOAD);
      }
      write_pattern(step, landing(step, transfer), pattern_of(partner, own, step, transfer),
                    PP_POISON);
    }
  }
  stream_->finish(probe_.stall_limit());
}

void Transfers::wait_for_peer() {
  ucx::ProgressLoop loop(*session_);
  const auto started = Clock::now();
  auto announced = started;
  while (endpoint_->unfinished() != 0 && endpoint_->failure().empty()) {
    loop.turn();
    const auto now = Clock::now();
    if (now - announced < std::chrono::milliseconds(100)) continue;
    announced = now;
    probe_.progress(PP_ACTIVITY_TRANSFER, "a round of transfers");
    if (now - started > patience_ && endpoint_->unfinished() != 0) {
      throw Error(PP_TIMED_OUT, "no answer came within " + format_duration(patience_));
    }
  }
  if (!endpoint_->failure().empty()) throw Error(PP_FAILED, endpoint_->failure());
}

void Transfers::connect() {
  probe_.progress(PP_ACTIVITY_TRANSFER, "a round of transfers");
  // What was logged since the last round is about its partner's leaving.
  static_cast<void>(with_error_line({}));
  for (const Step step : steps()) {
    for (std::size_t transfer = 0; network_ != nullptr && transfer < count_of(step); ++transfer) {
      const pp_network_transfer coming = announcement(step, transfer);
      const Trouble refusal = trouble_of(
          [&] { check(probe_.abi(), network_->begin(network_, stream_->get(), &coming)); });
      if (refusal) report_.landed[step].trouble = refusal;
    }
  }
  Trouble& trouble = report_.connection;
  trouble = trouble_of([&] {
    endpoint_ = session_->connect(assignment_.access.address);
    endpoint_->flush();
    wait_for_peer();
  });
  if (!trouble) return;
  trouble.message = with_error_line(trouble.message);
  // UCX 1.13 aborts when an endpoint is closed that still waits to connect. It has nothing in
  // flight.
  std::ignore = endpoint_.release();
}

void Transfers::send(Step step) {
  const Access& access = assignment_.access;
  endpoint_->attach(*(uses_gpu(step) ? gpu_ : host_).region,
                    uses_gpu(step) ? access.gpu_key : access.host_key);
  Seconds fastest = Seconds::max();
  for (std::size_t index = 0; index < (step == ping ? pings : transfers_); ++index) {
    const auto started = Clock::now();
    if (step == ping) {
      endpoint_->get({landing(ping, 0).offset + index * ping_size,
                      source(0).offset + index * ping_size, ping_size});
    } else if (is_write(step)) {
      endpoint_->put({source(index).offset, landing(step, index).offset, size_});
      endpoint_->flush();
    } else {
      endpoint_->get({landing(step, index).offset, source(index).offset, size_});
    }
    wait_for_peer();
    fastest = std::min<Seconds>(fastest, Clock::now() - started);
  }
  const ucx::PathTaken taken = ucx::path_taken_by(endpoint_->protocol());
  const bool is_emulated = !taken.is_rdma && taken.protocol.find("emulation") != std::string::npos;
  report_.sent[step] = {
      fastest.count(),
      taken.transport + (is_emulated && taken.transport != "tcp" ? " (emulated)" : ""),
      taken.is_rdma};
}

void Transfers::initiate() {
  for (const Step step : steps()) {
    if (!endpoint_) return;
    probe_.progress(PP_ACTIVITY_TRANSFER, "a round of transfers");
    Trouble trouble = trouble_of([&] { send(step); });
    if (!trouble) continue;
    report_.sent[step].trouble = {trouble.code, with_error_line(trouble.message)};
    // Nothing that is still in flight may land in a later round's buffers.
    endpoint_.reset();
  }
}

void Transfers::verify(Step step, std::size_t transfer) {
  Landed& landed = report_.landed[step];
  const pp_network_transfer arrived = announcement(step, transfer);
  if (network_ != nullptr) {
    pp_network_timing timing{};
    check(probe_.abi(), network_->end(network_, stream_->get(), &arrived, &timing));
    const double seconds = timing.seconds * timing.slowdown;
    if (transfer == 0 || seconds < landed.simulated_seconds) landed.simulated_seconds = seconds;
    if (transfer == 0 || timing.slowdown < landed.slowdown) landed.slowdown = timing.slowdown;
  }
  probe_.progress(PP_ACTIVITY_LOCAL, "a check of the buffers");
  const pp_pattern pattern = pattern_of(assignment_.partner, assignment_.own, step, transfer);
  pp_mismatch mismatch{};
  if (uses_gpu(step)) {
    stream_->verify(arrived.landing, pattern, guard, mismatch);
    stream_->finish(probe_.stall_limit());
  } else {
    mismatch = api_.verify_on_cpu(arrived.landing, pattern, guard);
  }
  landed.bytes += arrived.landing.size;
  landed.bytes_wrong += mismatch.bytes_wrong + mismatch.guard_bytes_wrong;
  if (is_clean(mismatch) || landed.trouble.code.starts_with("data.")) return;
  const Finding damage = finding_of(stream_->diagnose(arrived.landing, pattern, mismatch));
  landed.trouble = {damage.code, damage.message};
}

EndReport Transfers::finish() {
  endpoint_.reset();
  for (const Step step : steps()) {
    for (std::size_t transfer = 0; transfer < count_of(step); ++transfer) verify(step, transfer);
  }
  return std::move(report_);
}

}  // namespace peerproof::fabric
