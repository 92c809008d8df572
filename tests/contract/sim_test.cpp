// Where sim is stricter than one GPU can be, and its virtual clock.
#include <peerproof/inventory.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "tests/contract/rig.hpp"

namespace peerproof::test {
namespace {

enum class Omitted { nothing, wait_for_fill, wait_for_poison, wait_for_copy };

// Fill, poison, copy and verify, each on a stream of its own, finished in the given order.
bool arrives(const Rig& rig, Omitted omitted, const std::array<int, 4>& finishing_order) {
  const Buffer source = rig.api().allocate(rig.gpu(0), 256);
  const Buffer target = rig.api().allocate(rig.gpu(1), 256);
  std::vector<Stream> streams;
  std::vector<Marker> done;
  for (const int gpu : {0, 1, 0, 1}) {
    streams.push_back(rig.api().stream(rig.gpu(gpu)));
    done.push_back(rig.api().marker(rig.gpu(gpu)));
  }
  static std::uint64_t label = 0;
  const pp_pattern pattern = pattern_of(0, 1, ++label);
  pp_mismatch result{};
  streams[0].fill(source.span(), pattern);
  streams[0].record(done[0]);
  streams[1].poison(target.span(), pattern);
  streams[1].record(done[1]);
  if (omitted != Omitted::wait_for_fill) streams[2].await(done[0]);
  if (omitted != Omitted::wait_for_poison) streams[2].await(done[1]);
  streams[2].copy({"test", PP_ENGINE_COPY, target.span(), source.span()});
  streams[2].record(done[2]);
  streams[3].await(done[1]);
  if (omitted != Omitted::wait_for_copy) streams[3].await(done[2]);
  streams[3].verify(target.span(), pattern, 0, result);
  for (const int index : finishing_order) streams[index].finish(patience);
  return is_clean(result);
}

TEST_CASE("a missing marker gives wrong data, whichever stream is finished first") {
  for (const Words& faults : {Words{}, Words{"drop:device=0,mechanism=collective"}}) {
    const Rig rig({.faults = faults});
    rig.connect(0, 1);
    std::array order{0, 1, 2, 3};
    do {
      CHECK(arrives(rig, Omitted::nothing, order));
      CHECK_FALSE(arrives(rig, Omitted::wait_for_fill, order));
      CHECK_FALSE(arrives(rig, Omitted::wait_for_poison, order));
      CHECK_FALSE(arrives(rig, Omitted::wait_for_copy, order));
    } while (std::ranges::next_permutation(order).found);
    CHECK(rig.fired() == 0);
  }
}

TEST_CASE("work does not start, and results are not written, before a wait") {
  const Rig rig;
  const Buffer pinned = rig.api().allocate(rig.gpu(0), 64, PP_MEMORY_PINNED);
  const Stream older = rig.api().stream(rig.gpu(0));
  const Stream newer = rig.api().stream(rig.gpu(0));
  pp_mismatch result{.bytes_wrong = 77};
  older.fill(pinned.span(0, 32), pattern_of(0, 0, 1));
  older.verify(pinned.span(0, 32), pattern_of(0, 0, 1), 0, result);
  newer.fill(pinned.span(32, 32), pattern_of(0, 0, 2));
  newer.finish(patience);
  CHECK_FALSE(is_clean(rig.api().verify_on_cpu(pinned.span(0, 32), pattern_of(0, 0, 1))));
  CHECK(result.bytes_wrong == 77);
  older.finish(Seconds(0));
  CHECK(is_clean(result));
}

TEST_CASE("new memory is dirty, and released memory comes back as it was left") {
  const Rig rig;
  const Stream stream = rig.api().stream(rig.gpu(0));
  Buffer buffer = rig.api().allocate(rig.gpu(0), 64_KiB);
  CHECK(std::ranges::count(bytes_in(stream, buffer.span(0, 4_KiB)), std::byte{0}) == 0);
  stream.fill(buffer.span(), pattern_of(0, 0, 1));
  stream.finish(patience);
  buffer = {};
  buffer = rig.api().allocate(rig.gpu(0), 64_KiB);
  CHECK(is_clean(mismatch_in(stream, buffer.span(), pattern_of(0, 0, 1))));
}

TEST_CASE("work that outlives its buffer or its peer access is a sticky error") {
  const Rig rig;
  rig.connect(0, 1);
  Buffer far = rig.api().allocate(rig.gpu(1), 64);
  const Stream stream = rig.api().stream(rig.gpu(0));
  stream.fill(far.span(), pattern_of(0, 1, 1));
  SUBCASE("buffer") { far = {}; }
  SUBCASE("peer access") { rig.connect(0, 1, false); }
  CHECK_STATUS(PP_DEVICE_LOST, stream.finish(patience));
  CHECK_STATUS(PP_DEVICE_LOST, rig.api().allocate(rig.gpu(2), 64));
}

TEST_CASE("memory and peers count over all processes, until a process dies") {
  const Scratch files;
  const std::string machine = files.file("ten.toml", R"(gpus = [{count = 10, memory = "80GiB"}])");
  const Rig rig({.machine = machine});
  const Bytes free = rig.api().free_memory(rig.gpu(0));
  const pid_t other = fork();
  if (other == 0) {
    const Rig second({.machine = machine, .shared_fd = rig.shared_fd()});
    const Buffer most = second.api().allocate(second.gpu(0), free - 1_GiB);
    for (int peer = 1; peer <= 8; ++peer) second.connect(0, peer);
    raise(SIGSTOP);
    _exit(0);
  }
  int status = 0;
  waitpid(other, &status, WUNTRACED);
  REQUIRE(WIFSTOPPED(status));
  CHECK(rig.api().free_memory(rig.gpu(0)) == 1_GiB);
  CHECK_STATUS(PP_OUT_OF_MEMORY, rig.api().allocate(rig.gpu(0), 2_GiB));
  CHECK_STATUS(PP_OK, rig.connect(0, 8));
  CHECK_CONTAINS(outcome_of([&] { rig.connect(0, 9); }).message, "already has 8 peers");

  kill(other, SIGKILL);
  rusage usage{};
  wait4(other, &status, 0, &usage);
  CHECK(usage.ru_maxrss < 1024 * 1024);  // In KiB: what was never written took no memory.
  CHECK_STATUS(PP_OK, rig.connect(0, 9));
  CHECK_STATUS(PP_OK, rig.api().allocate(rig.gpu(0), free));
}

// qemu-user keeps a record of each page of a mapping, which here would fill the host's memory.
TEST_CASE("a transfer that the host could not hold is refused before it is made" *
          doctest::skip(std::getenv("QEMU_LD_PREFIX") != nullptr)) {
  const Scratch files;
  const Rig rig({.machine = files.file("huge.toml", R"(gpus = [{memory = "64TiB"}])")});
  const Buffer buffer = rig.api().allocate(rig.gpu(0), 32 * 1024_GiB);
  const Stream stream = rig.api().stream(rig.gpu(0));
  CHECK_STATUS(PP_OUT_OF_MEMORY, stream.fill(buffer.span(), pattern_of(0, 0, 1)));
  stream.fill(buffer.span(5_GiB + 1, 99), pattern_of(0, 0, 1));
  CHECK(is_clean(mismatch_in(stream, buffer.span(5_GiB + 1, 99), pattern_of(0, 0, 1))));
}

TEST_CASE("peer access is as the machine says") {
  const Rig none({.machine = "no-p2p-2"});
  CHECK_FALSE(none.api().peer_supported(none.gpu(0), none.gpu(1)));
  CHECK_STATUS(PP_FAILED, none.connect(0, 1));
  const Scratch files;
  const Rig failing(
      {.machine = files.file("fails.toml", "peer_access = 'fails'\ngpus = [{count = 2}]")});
  CHECK(failing.api().peer_supported(failing.gpu(0), failing.gpu(1)));
  CHECK_STATUS(PP_FAILED, failing.connect(0, 1));
}

TEST_CASE("two streams of one process can signal each other") {
  const Rig rig;
  rig.connect(0, 1);
  const Buffer senders = rig.api().allocate(rig.gpu(0), 128);
  const Buffer receivers = rig.api().allocate(rig.gpu(1), 64_KiB + 8);
  const Stream sender = rig.api().stream(rig.gpu(0));
  const Stream receiver = rig.api().stream(rig.gpu(1));
  const pp_signal signal{sizeof(pp_signal),
                         senders.span(0, 64),
                         receivers.span(64_KiB, 8),
                         senders.span(64, 8),
                         receivers.span(0, 64_KiB),
                         pattern_of(0, 1, 0),
                         1,
                         1000,
                         patience.count()};
  const std::uint64_t zero = 0;
  sender.write(signal.flag, &zero);
  sender.write(signal.ack, &zero);
  std::uint64_t published = 0;
  std::uint64_t consumed = 0;
  sender.publish(signal, published);
  CHECK_FALSE(sender.try_finish(Seconds(0.002)));
  receiver.consume(signal, consumed);
  receiver.finish(patience);
  sender.finish(patience);
  CHECK(published == 1000);
  CHECK(consumed == 1000);
  CHECK(
      is_clean(mismatch_in(receiver, receivers.span(Bytes{999} * 64, 64), pattern_of(0, 1, 999))));
}

// The time of the first of these copies from the host, when all are made at once.
double seconds_from_host(const Rig& rig, const std::vector<int>& gpus, Bytes size) {
  std::vector<Buffer> buffers;
  std::vector<Stream> streams;
  const Marker start = rig.api().marker(rig.gpu(gpus.front()));
  const Marker stop = rig.api().marker(rig.gpu(gpus.front()));
  for (const int gpu : gpus) {
    const pp_span src =
        buffers.emplace_back(rig.api().allocate(rig.gpu(gpu), size, PP_MEMORY_PINNED)).span();
    const pp_span dst = buffers.emplace_back(rig.api().allocate(rig.gpu(gpu), size)).span();
    const Stream& stream = streams.emplace_back(rig.api().stream(rig.gpu(gpu)));
    if (streams.size() == 1) stream.record(start);
    stream.copy({"test", PP_ENGINE_COPY, dst, src});
    if (streams.size() == 1) stream.record(stop);
  }
  for (const Stream& stream : streams) stream.finish(patience);
  return stop.since(start).count();
}

TEST_CASE("the virtual clock follows the wires, and copies on one uplink share it") {
  const Rig rig;
  const double latency = seconds_from_host(rig, {0}, 1);
  const double alone = seconds_from_host(rig, {0}, 4_MiB) - latency;
  const auto as_long_as = [](double seconds) {
    return doctest::Approx(seconds).scale(0).epsilon(1e-3);
  };
  // Sixteen lanes of generation 4 carry 31.5 GB/s, of which a part is payload.
  CHECK(4_MiB / alone > 20e9);
  CHECK(4_MiB / alone < 31.5e9);
  CHECK(seconds_from_host(Rig(), {0}, 4_MiB) - latency == as_long_as(alone));
  CHECK(seconds_from_host(rig, {0}, 1_MiB) - latency == as_long_as(alone / 4));
  CHECK(seconds_from_host(rig, {0, 2}, 4_MiB) - latency == as_long_as(alone));
  CHECK(seconds_from_host(rig, {0, 1}, 4_MiB) - latency == as_long_as(alone * 2));
}

TEST_CASE("each node has devices of its own, and an inventory") {
  const Rig first({.node = 0, .node_count = 2});
  const Rig second({.faults = {"flip"}, .node = 1, .node_count = 2});
  CHECK(std::string(first.gpu(0).info().uuid) != second.gpu(0).info().uuid);
  CHECK(std::string(first.gpu(0).info().pci) == second.gpu(0).info().pci);
  const auto* inventory =
      static_cast<const pp_inventory_extension*>(second.extension(PP_INVENTORY_EXTENSION));
  const char* json = nullptr;
  REQUIRE(inventory->describe(inventory, &json) == PP_OK);
  CHECK(json_at(json, "/links/0/kind") == "PIX");
  CHECK(inventory->sample(inventory, 4, &json) == PP_FAILED);
  CHECK(second.extension("acme.unknown/1") == nullptr);
}

}  // namespace
}  // namespace peerproof::test
