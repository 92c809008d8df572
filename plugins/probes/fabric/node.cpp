#include "node.hpp"

#include <peerproof/kit/session.hpp>
#include <peerproof/ucx/module.hpp>

namespace peerproof::fabric {

void Node::on_each(const std::vector<std::size_t>& ports,
                   const std::function<void(Transfers&, std::size_t)>& job) {
  std::vector<std::future<void>> running;
  running.reserve(ports.size());
  for (std::size_t place = 0; place < ports.size(); ++place) {
    running.push_back(
        threads_.at(ports[place]).start([&, place](Transfers& own) { job(own, place); }));
  }
  // All end before any error is thrown on, since they use the caller's data.
  for (const auto& each : running) each.wait();
  for (auto& each : running) each.get();
}

NodeOffer Node::open() {
  NodeOffer offer{.host = local_.host,
                  .loopback = ucx::loopback_identity(),
                  .accesses = std::vector<Access>(local_.ports.size()),
                  .names_found = local_.names_found,
                  .choices = local_.choices};
  std::vector<std::size_t> to_open;
  for (std::size_t index = 0; index < local_.ports.size(); ++index) {
    const Port& port = local_.ports[index].port;
    if (port.is_active() && port.obstacle.empty()) to_open.push_back(index);
  }
  const ucx::Module* module = nullptr;
  const auto lack =
      kit::error_of([&] { module = to_open.empty() ? nullptr : &ucx::load_module(probe_); });
  for (const std::size_t index : to_open) {
    if (lack)
      local_.ports[index].port.obstacle = std::string("UCX cannot be used: ") + lack->what();
    if (module != nullptr) threads_.try_emplace(index, probe_, *module, local_.ports[index]);
  }
  if (!lack) {
    on_each(to_open, [&](Transfers& own, std::size_t place) {
      offer.accesses[to_open[place]] = own.open();
    });
  }
  for (const LocalPort& each : local_.ports) offer.ports.push_back(each.port);
  return offer;
}

std::vector<EndReport> Node::run_round(const std::vector<Assignment>& assignments) {
  std::vector<std::size_t> ports(assignments.size());
  std::ranges::transform(assignments, ports.begin(), &Assignment::port);
  on_each(ports, [&](Transfers& own, std::size_t place) { own.prepare(assignments[place]); });
  on_each(ports, [](Transfers& own, std::size_t /*place*/) { own.connect(); });
  for (const bool is_first_turn : {true, false}) {
    ranks_.barrier();
    on_each(ports, [&](Transfers& own, std::size_t place) {
      if (assignments[place].goes_first() == is_first_turn) own.initiate();
    });
  }
  ranks_.barrier();
  std::vector<EndReport> reports(assignments.size());
  on_each(ports, [&](Transfers& own, std::size_t place) { reports[place] = own.finish(); });
  return reports;
}

void Node::report(const std::vector<PortVerdict>& verdicts) const {
  for (std::size_t index = 0; index < verdicts.size(); ++index) {
    report_port(probe_, local_.ports.at(index).port, verdicts[index]);
  }
}

}  // namespace peerproof::fabric
