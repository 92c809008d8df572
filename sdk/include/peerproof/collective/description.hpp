// What the collective extension's describe() says. See collective.h. With their `fields`, ranks can
// send these as messages of the kit.
#pragma once

#include <optional>
#include <peerproof/collective/settings.hpp>

namespace peerproof::collective {

struct Connection {
  int from = 0;
  int to = 0;
  std::string transport;
  std::string path;

  bool operator==(const Connection& other) const = default;
  static auto fields(auto& self) { return std::tie(self.from, self.to, self.transport, self.path); }
};

// An algorithm and a protocol that have carried an operation.
struct Choice {
  std::string operation;
  std::string name;

  bool operator==(const Choice& other) const = default;
  static auto fields(auto& self) { return std::tie(self.operation, self.name); }
};

struct Obstacle {
  std::string kind;
  std::string message;
  std::string remedy;  // Empty where the kind says it.

  static auto fields(auto& self) { return std::tie(self.kind, self.message, self.remedy); }
};

struct Description {
  std::optional<std::string> library;
  std::optional<std::string> version;
  std::vector<Setting> settings;
  std::vector<Connection> connections;
  std::optional<Obstacle> obstacle;
  std::optional<bool> multicast;
  std::vector<Choice> choices;
  std::optional<std::string> passed_over;

  static auto fields(auto& self) {
    return std::tie(self.library, self.version, self.settings, self.connections, self.obstacle,
                    self.multicast, self.choices, self.passed_over);
  }
};

[[nodiscard]] std::string json_of(const Description& description);
// Any backend may have written the text, so every key may be absent.
[[nodiscard]] Description parse_description(std::string_view text);

}  // namespace peerproof::collective
