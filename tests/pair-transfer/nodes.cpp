// Two nodes under --join: on loopback, and in network namespaces of the test's own.
#include <peerproof/kit/port.hpp>
#include "tests/pair-transfer/runs.hpp"

using namespace peerproof::test;

namespace {

Words joined_command(const Words& arguments) {
  return Words{peerproof_path(), "run", "pair-transfer", "--machine", "single", "--run-id", "run"} +
         arguments;
}

RunReport run_on_loopback(const Words& arguments) {
  const auto coordinator = "127.0.0.1:" + std::to_string(peerproof::kit::free_port());
  const auto command = [&](const std::string& node, const Scratch& out) {
    return joined_command(arguments + Words{"--out", out.path(), "--join", "--node", node,
                                            "--nodes", "2", "--coordinator", coordinator});
  };
  const Words environment{"PEERPROOF_TOKEN=pair", "SOCKET_IFNAME=lo"};
  const auto out = std::make_shared<Scratch>();
  const Scratch second_out;
  Program second(command("1", second_out), environment);
  const auto finished = run_program(command("0", *out), environment);
  second.wait();
  return report_of(finished, out);
}

bool can_make_hosts() {
  static const bool can = run_program({"sh", "-c",
                                       "unshare -rnm sh -c 'mount -t sysfs sysfs /sys && "
                                       "ip link add v0 type veth peer name v1'"})
                              .exit_code == 0;
  return can;
}

RunReport run_on_two_hosts(const Words& settings) {
  const auto out = std::make_shared<Scratch>();
  const Scratch second_out;
  const Words hosts{"unshare",   "-rnm",
                    "sh",        build_dir() / "tests/pair-transfer/two-hosts.sh",
                    out->path(), second_out.path()};
  // RDMA ports belong to every namespace, so they are kept out by name.
  return report_of(run_program(hosts + joined_command(set_flags(settings)),
                               {"PEERPROOF_TOKEN=pair", "SOCKET_IFNAME", "UCX_TLS=tcp"}),
                   out);
}

}  // namespace

TEST_CASE("a fault between two nodes is laid to that link" * doctest::skip(!has_ucx())) {
  const auto report = run_on_loopback(Words{"--inject", "misplace:dst=node1/gpu0"} +
                                      set_flags({"scenarios=push-blocks,client-server-h2d"}));
  INFO(report.out, report.err);
  CHECK(report.exit_code == 1);
  CHECK(report.failed_pairs() == Names{"node0/gpu0->node1/gpu0"});
  CHECK(report.find("node0/gpu0->node1/gpu0/push-blocks/ipc").reason ==
        "ipc reaches no other node");
  const auto& client = report.find("node0/gpu0->node1/gpu0/client-server-h2d/ucx");
  CHECK(client.status == "pass");
  CHECK(client.src == "node0");
}

TEST_CASE("a floor for ipc cannot be met between two nodes" * doctest::skip(!has_ucx())) {
  const auto report =
      run_on_loopback(set_flags({"scenarios=matrix", "matrix.cells=device-writes-device",
                                 "matrix.sizes=4KiB", "matrix.ipc_floor=1GB"}));
  CHECK(report.exit_code == 2);
  CHECK_CONTAINS(messages_of(report), "floor could not be checked: ipc reaches no other node");
}

TEST_CASE("two hosts meet on their first real interface" *
          doctest::skip(!has_ucx() || !can_make_hosts())) {
  const auto report = run_on_two_hosts({"transports=ucx", "matrix.sizes=4KiB"});
  INFO(report.out, report.err);
  CHECK(report.exit_code == 0);
  CHECK(report.with_status("pass").size() == 10 + 8);
  for (const auto& each : report.with_status("pass"))
    CHECK_CONTAINS(each.facts.at("ucx_device"), "cable");
}

TEST_CASE("two hosts that are confined to loopback skip, and blame no link" *
          doctest::skip(!has_ucx() || !can_make_hosts())) {
  const auto report = run_on_two_hosts({"transports=ucx", "scenarios=push-blocks", "scope=smoke"});
  CHECK(report.exit_code == 2);
  CHECK_CONTAINS(report.cases.at(0).reason, "confined to loopback");
}
