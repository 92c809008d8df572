// The scenarios, as data: who takes part, and what flows between them in each step.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace peerproof::pair {

inline constexpr const char* scenario_names =
    "pull-cache,pull-blocks,push-cache,push-blocks,cache-to-blocks,switch-roles,async-layers,xpyd,"
    "client-server-h2d,server-server-d2d,matrix";

// The initiator's memory, the operation, and the target's memory.
inline constexpr const char* cell_names =
    "device-writes-device,device-writes-host,host-writes-device,host-writes-host,"
    "device-reads-device,device-reads-host,host-reads-device,host-reads-host";

enum class TransportKind { ipc, ucx };
enum class Side { prefill, decode };
enum class Memory { device, host };
enum class Operation { read, write };

const char* name_of(TransportKind transport);
const char* name_of(Memory memory);
const char* name_of(Operation operation);

// One process of a scenario.
struct Role {
  std::string title;  // "decode process 2".
  Side side = Side::decode;
  int process = 0;  // Among those on that side's device.
  Memory memory = Memory::device;
};

// One request a round. The ends are indices of roles.
struct Flow {
  std::size_t sender = 0;
  std::size_t receiver = 0;
  Operation operation = Operation::write;

  [[nodiscard]] std::size_t initiator() const {
    return operation == Operation::write ? sender : receiver;
  }
  [[nodiscard]] std::size_t target() const { return sender + receiver - initiator(); }
};

// The processes connect, run all flows at once for some rounds, and disconnect.
struct Step {
  std::vector<Flow> flows;
  bool sender_is_paged = true;
  bool receiver_is_paged = true;
  bool layer_by_layer = false;
  bool targets_listen = false;  // They are servers that initiators dial.
  bool one_call_a_block = false;
};

struct Scenario {
  std::string name;
  // The first is the first decode process. It is in every scenario, and keeps the cases.
  std::vector<Role> roles;
  std::vector<Step> steps;
  bool is_matrix = false;
  std::string baseline;  // For a cell of the matrix that is only there to compare with.

  [[nodiscard]] bool uses(Memory memory) const;
};

struct ScenarioOptions {
  int prefill_processes = 1;
  int decode_processes = 1;
  bool baselines = false;
  std::vector<std::string> cells;
};

// One scenario, or for "matrix" one for each cell.
std::vector<Scenario> scenarios_named(const std::string& name, TransportKind transport,
                                      const ScenarioOptions& options);

}  // namespace peerproof::pair
