// The supervisors of one --join run on this machine, without a launcher.
#pragma once

#include <list>

#include <peerproof/kit/port.hpp>
#include "tests/support/run_report.hpp"

namespace peerproof::test {

class Nodes {
 public:
  explicit Nodes(int count, int port = kit::free_port()) : count_(count), port_(port) {}

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string out() const { return scratch_->path(); }
  [[nodiscard]] std::string token() const { return "the token of " + out(); }

  // Node 0 must be the first. A node looks for it at `port`, if that is given.
  Program& start(int node, const Words& arguments, const Words& environment = {}, int port = 0) {
    return programs_.emplace_back(
        Words{peerproof_path(), "run", "--out", out(), "--run-id", "run", "--join", "--node",
              std::to_string(node), "--nodes", std::to_string(count_), "--coordinator",
              "127.0.0.1:" + std::to_string(port == 0 ? port_ : port)} +
            arguments,
        Words{"PEERPROOF_TOKEN=" + token()} + environment);
  }

  Nodes& start_all(const Words& arguments, const Words& environment = {}) {
    for (int node = 0; node < count_; ++node) start(node, arguments, environment);
    return *this;
  }

  // Waits for all, and gives node 0's merged report.
  RunReport wait() {
    std::vector<Finished> all;
    for (auto& program : programs_) exit_codes.insert(all.emplace_back(program.wait()).exit_code);
    RunReport report = read_run(*scratch_ / "run");
    static_cast<Finished&>(report) = all.front();
    report.scratch = scratch_;
    return report;
  }

  std::set<int> exit_codes;

 private:
  int count_;
  int port_;
  std::shared_ptr<Scratch> scratch_ = std::make_shared<Scratch>();
  std::list<Program> programs_;
};

}  // namespace peerproof::test
