#include "core/runtime/plan/settings.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <span>

#include "core/analysis/catalog/program_param.hpp"
#include "core/base/errors.hpp"

namespace peerproof::core {
namespace {

constexpr std::size_t max_problems_listed = 20;
constexpr std::size_t max_named_tables = 500;

bool has_star(const ParamDecl& param) { return param.name.find('*') != std::string::npos; }

// "metric.*" of "metric.*.unit".
std::string up_to_star(const ParamDecl& param) {
  return param.name.substr(0, param.name.find('*') + 1);
}

ParamDecl named_param(ParamDecl param, const std::string& name) {
  param.name.replace(param.name.find('*'), 1, name);
  param.is_in_named_table = true;
  return param;
}

// The part of a key that stands where the parameter has its star, or "".
std::string name_at_star(const ParamDecl& param, const std::string& key) {
  const std::size_t star = param.name.find('*');
  if (!has_star(param) || !key.starts_with(param.name.substr(0, star))) return "";
  return key.substr(star, key.find('.', star) - star);
}

// KEY.NAME = VALUE sets one variable of an environment, and leaves the others.
Assignment as_added_variable(Assignment assignment) {
  const std::size_t dot = assignment.key.rfind('.');
  const Json value =
      assignment.is_typed_text ? items_from_text({}, assignment.value)[0] : assignment.value;
  assignment.value = Json::array({assignment.key.substr(dot + 1) + "=" + word_from(value)});
  assignment.key = assignment.key.substr(0, dot) + "+";
  assignment.is_typed_text = false;
  return assignment;
}

// For a key under [probe.NAME] or [reporter.NAME]. Throws InputError, unless it is harmless.
void explain_unknown_of(const Catalog& catalog, const Words& path, bool is_empty_table) {
  const std::string own = joined({path.begin() + 2, path.end()}, ".");
  if (path[0] == "probe" && catalog.find("probe", path[1]) == nullptr) {
    throw InputError(unknown_name("probe", path[1], catalog.names_of("probe")) +
                     " (a name of your own needs `use`)");
  }
  const CatalogEntry& entry = catalog.get(path[0], path[1]);
  // A probe may say that it uses itself.
  if (own == "use" && entry.kind == "probe") return;
  Words known;
  for (const auto& param : entry.params) {
    if (is_empty_table && param.name.starts_with(own + ".")) return;
    const std::string name = name_at_star(param, own);
    known.push_back(name.empty() ? param.name : named_param(param, name).name);
  }
  throw InputError(
      fmt::format("{} {}: {}", entry.kind, entry.name, unknown_name("key", own, known)));
}

// Gives the names of probes, reporters and backends their declared spelling. Those in a list must
// exist, even in a layer that a later one replaces.
void settle_names(const Catalog& catalog, Setting& setting) {
  if (setting.key == "backend") setting.items[0] = catalog.spelling("backend", setting.text());
  const std::string kind = setting.key == "probes"      ? "probe"
                           : setting.key == "reporters" ? "reporter"
                                                        : "";
  if (kind.empty() && setting.key != "devices") return;
  for (Json& item : setting.items) item = catalog.spelling(kind, item);
  Words seen;
  for (const auto& name : setting.words()) {
    if (contains(seen, name)) throw InputError(fmt::format("'{}' is listed twice", name));
    seen.push_back(name);
    if (!kind.empty() && catalog.refused(name) == nullptr) {
      static_cast<void>(catalog.get(kind, name));
    }
  }
}

}  // namespace

std::vector<ParamDecl> run_params() {
  return {
      {.name = "probes", .is_list = true, .help = "The probes to run, in this order."},
      {.name = "reporters",
       .is_list = true,
       .fallback = "console",
       .help = "The reports to write."},
      {.name = "plugin_dirs", .is_list = true, .help = "More directories to load plugins from."},
      {.name = "libraries",
       .is_list = true,
       .fallback = "environment,system",
       .help = "Where to look for the libraries that jobs use, in this order: the active Python or "
               "conda `environment`, the `system`, or an absolute path."},
      {.name = "devices",
       .is_list = true,
       .help = "The devices to check, by number, id or UUID. Empty: all that are visible."},
      {.name = "timeout",
       .type = PP_TYPE_DURATION,
       .fallback = "0",
       .help = "Bounds the whole run, clean-up and reports included. 0: only each probe's own."},
      {.name = "stall",
       .type = PP_TYPE_DURATION,
       .fallback = "20s",
       .min = 0.1,
       .max = 86400,
       .help = "This long without progress is a hang."},
      {.name = "busy",
       .fallback = "spare",
       .choices = {"spare", "skip"},
       .help = "A device that another program uses is checked within half its free memory, or left "
               "out."},
      {.name = "exclusive",
       .fallback = "auto",
       .choices = {"auto", "always", "never"},
       .help = "Wait for other runs on the same devices. auto: on real devices, without --join."},
      {.name = "join_timeout",
       .type = PP_TYPE_DURATION,
       .fallback = "2m",
       .min = 0.1,
       .max = 86400,
       .help = "How long nodes wait for each other to join."},
      {.name = "backend",
       .fallback = PEERPROOF_DEFAULT_BACKEND,
       .help = "The backend that supplies real devices."},
      {.name = "out", .help = "The directory that holds runs."},
      {.name = "keep_runs",
       .type = PP_TYPE_INTEGER,
       .fallback = "50",
       .max = 1e6,
       .help = "Older runs are removed from the default directory, or from `out` if this is set. "
               "0 keeps all."},
  };
}

std::string key_prefix(const CatalogEntry& entry) { return entry.kind + "." + entry.name + "."; }

std::string key_without_plus(const Assignment& assignment) {
  std::string_view key = assignment.key;
  return std::string(key.ends_with('+') ? trimmed(key.substr(0, key.size() - 1)) : key);
}

Json items_assigned(const ParamDecl& param, const Assignment& assignment, const Json& before) {
  Json items = assignment.is_typed_text ? items_from_text(param, assignment.value, before)
                                        : items_from_profile(param, assignment.value, before);
  for (Json& item : items) {
    if (!item.is_string()) continue;
    boost::replace_all(item.get_ref<std::string&>(), "{profile_dir}", assignment.base.string());
  }
  return assignment.key.ends_with('+') ? items_after(param, before, items) : items;
}

void Setting::reject(const std::string& cause) const {
  throw InputError((origin.empty() ? key : origin) + ": " + cause);
}

Settings::Settings(const Catalog& catalog, const Assignments& layers) {
  for (const auto& param : run_params()) declare("", param);
  for (const auto& entry : catalog.entries) {
    for (const auto& param : entry.params) {
      if (!has_star(param)) declare(key_prefix(entry), param);
    }
  }
  Words problems;
  for (const auto& assignment : layers) {
    try {
      assign(catalog, assignment);
    } catch (const InputError& error) {
      problems.push_back(assignment.origin + ": " + error.what());
      if (problems.size() == max_problems_listed) break;
    }
  }
  if (!problems.empty()) throw InputError(joined(problems, "\n"));
}

void Settings::declare(const std::string& prefix, const ParamDecl& param) {
  settings_.push_back({prefix + param.name, param, items_from_text(param, param.fallback)});
}

// The first key of a table that the profile names brings all the keys of that table into being.
Setting* Settings::reach(const Catalog& catalog, const std::string& key) {
  const Words path = split(key, '.');
  const CatalogEntry* entry = path.size() > 3 ? catalog.find(path[0], path[1]) : nullptr;
  for (const auto& param : entry == nullptr ? std::span<const ParamDecl>() : entry->params) {
    const std::string prefix = key_prefix(*entry);
    const std::string name = name_at_star(param, key.substr(prefix.size()));
    if (name.empty() || find(prefix + named_param(param, name).name) != nullptr) continue;
    if (!is_plain(name, "-_") || name.size() > 64) {
      throw InputError(
          fmt::format("{}: '{}' is not a name of 1 to 64 letters, digits, - or _", key, name));
    }
    Words& names = table_names_[prefix + up_to_star(param)];
    if (!contains(names, name) && ++table_count_ > max_named_tables) {
      throw InputError(fmt::format("{}: more than {} named tables", key, max_named_tables));
    }
    add_once(names, name);
    declare(prefix, named_param(param, name));
  }
  const auto found = std::ranges::find(settings_, key, &Setting::key);
  return found == settings_.end() ? nullptr : &*found;
}

void Settings::assign(const Catalog& catalog, const Assignment& assignment) {
  const std::string key = key_without_plus(assignment);
  Setting* setting = reach(catalog, key);
  const bool is_variable = setting == nullptr;
  if (is_variable) setting = reach(catalog, key.substr(0, key.rfind('.')));
  const bool is_environment = setting != nullptr && setting->param.type == PP_TYPE_ENVIRONMENT;
  if (is_variable && !is_environment) return explain_unknown(catalog, assignment);
  // `use` has made the instance already, and an empty table changes nothing.
  const bool is_use = setting->param.name == "use" && key.starts_with("probe.") &&
                      !catalog.get("probe", split(key, '.')[1]).uses.empty();
  try {
    if (!is_use && !(is_environment && assignment.value.is_object())) {
      setting->items = items_assigned(
          setting->param, is_variable ? as_added_variable(assignment) : assignment, setting->items);
    }
    setting->origin = assignment.origin;
    settle_names(catalog, *setting);
  } catch (const InputError& error) {
    throw InputError(key + ": " + error.what());
  }
}

// Throws InputError, unless the unknown key is harmless.
void Settings::explain_unknown(const Catalog& catalog, const Assignment& assignment) const {
  const std::string key = key_without_plus(assignment);
  const Words path = split(key, '.');
  const bool is_empty_table = assignment.value.is_object();
  if (is_empty_table && std::ranges::any_of(settings_, [&](const auto& each) {
        return each.key.starts_with(key + ".");
      })) {
    return;
  }
  if (path.size() >= 2 && (path[0] == "probe" || path[0] == "reporter")) {
    // One broken plugin must not spoil every profile that mentions it.
    if (catalog.find(path[0], path[1]) == nullptr && catalog.refused(path[1]) != nullptr) return;
    return explain_unknown_of(catalog, path, is_empty_table);
  }
  if (!path.empty() && catalog.find("probe", path[0]) != nullptr) {
    throw InputError(fmt::format("unknown key '{}'; did you mean 'probe.{}'?", key, key));
  }
  Words known{"extends"};
  for (const auto& setting : settings_) {
    if (path.size() > 1 || setting.key == setting.param.name) known.push_back(setting.key);
  }
  throw InputError(unknown_name("key", key, known));
}

const Setting* Settings::find(std::string_view key) const {
  const auto found = std::ranges::find(settings_, key, &Setting::key);
  return found == settings_.end() ? nullptr : &*found;
}

const Setting& Settings::operator[](std::string_view key) const {
  const Setting* setting = find(key);
  if (setting == nullptr) throw std::logic_error("undeclared setting " + std::string(key));
  return *setting;
}

const Setting& Settings::of(const CatalogEntry& entry, const std::string& name) const {
  return (*this)[key_prefix(entry) + name];
}

std::vector<const Setting*> Settings::all_of(const CatalogEntry& entry) const {
  const std::string prefix = key_prefix(entry);
  std::vector<const Setting*> own;
  for (const Setting& setting : settings_) {
    if (setting.key.starts_with(prefix)) own.push_back(&setting);
  }
  return own;
}

EntryPoint Settings::entry_point(const CatalogEntry& entry) const {
  EntryPoint point{entry.file, entry.uses.empty() ? entry.name : entry.uses};
  for (const Setting* setting : all_of(entry)) {
    point.params[setting->param.name] = {setting->param.type, setting->items,
                                         setting->origin.empty()};
  }
  for (const auto& param : entry.params) {
    if (!has_star(param)) continue;
    const auto names = table_names_.find(key_prefix(entry) + up_to_star(param));
    const bool has_none = names == table_names_.end();
    point.params[up_to_star(param)] = {PP_TYPE_TEXT, has_none ? Words() : names->second, has_none};
  }
  return point;
}

}  // namespace peerproof::core
