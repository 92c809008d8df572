// The large headers that nearly every unit reads. The preset `test` compiles them once.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>
#include <set>
#include <span>
#include <sstream>
#include <thread>
#include <unordered_map>
#include <variant>

namespace peerproof::precompiled {

// What this instantiates is compiled with the header, and so only once.
template <typename Json>
std::string use_json(const std::string& text) {
  Json made = Json::parse(text);
  const Json other = Json::parse(std::string_view(text));
  made[text] = other;
  made.push_back({{"key", text}});
  return made == other ? made.dump() : fmt::format("{} {:.1f}", text, other.at(text).size() * 1.0);
}

template std::string use_json<nlohmann::json>(const std::string& text);
template std::string use_json<nlohmann::ordered_json>(const std::string& text);

}  // namespace peerproof::precompiled
