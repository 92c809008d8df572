#include <nlohmann/json.hpp>
#include <peerproof/collective/description.hpp>
#include <peerproof/json_member.hpp>

namespace peerproof::collective {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setting, name, value, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Connection, from, to, transport, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Choice, operation, name)

std::string json_of(const Description& description) {
  const auto or_null = [](const auto& value) { return value ? json(*value) : json(); };
  json whole{{"library", or_null(description.library)},
             {"version", or_null(description.version)},
             {"passed_over", or_null(description.passed_over)},
             {"settings", description.settings},
             {"connections", description.connections},
             {"choices", description.choices},
             {"obstacle", nullptr},
             {"multicast", or_null(description.multicast)}};
  if (const auto& found = description.obstacle) {
    whole["obstacle"] = {
        {"kind", found->kind}, {"message", found->message}, {"remedy", found->remedy}};
  }
  return whole.dump(-1, ' ', false, json::error_handler_t::replace);
}

Description parse_description(std::string_view text) {
  const auto read = [](const json& object, const char* key, auto& field) {
    if (!member(object, key).is_null()) member(object, key).get_to(field);
  };
  const json whole = json::parse(text);
  const auto read_optional = [&](const char* key, auto& field) {
    if (!member(whole, key).is_null()) read(whole, key, field.emplace());
  };
  Description description;
  read_optional("library", description.library);
  read_optional("version", description.version);
  read_optional("passed_over", description.passed_over);
  read_optional("multicast", description.multicast);
  read(whole, "settings", description.settings);
  read(whole, "connections", description.connections);
  read(whole, "choices", description.choices);
  if (const json& found = member(whole, "obstacle"); found.is_object()) {
    Obstacle& obstacle = description.obstacle.emplace();
    read(found, "kind", obstacle.kind);
    read(found, "message", obstacle.message);
    read(found, "remedy", obstacle.remedy);
  }
  return description;
}

}  // namespace peerproof::collective
