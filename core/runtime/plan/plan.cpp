#include "core/runtime/plan/plan.hpp"

#include <fmt/core.h>

#include <peerproof/advice.hpp>
#include <peerproof/users_library.hpp>
#include <span>

#include "core/base/environment.hpp"
#include "core/base/errors.hpp"
#include "core/base/log.hpp"
#include "core/runtime/plan/instances.hpp"
#include "core/runtime/plan/profile.hpp"
#include "core/runtime/supervise/loop.hpp"

namespace peerproof::core {
namespace {

template <typename Item>
void extend(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

Assignments flag_layer(const Options& options) {
  Assignments layer;
  for (const auto& text : options.overrides) layer.push_back(parse_override(text));
  const auto add = [&](const std::string& key, const std::optional<std::string>& value) {
    if (!value) return;
    if (split(*value, ',').empty()) throw InputError("--" + key + ": the value is empty");
    layer.push_back({key, *value, "--" + key, {}, key != "out"});
  };
  add("devices", options.devices);
  add("timeout", options.timeout);
  add("out", options.out);
  if (!options.probes.empty()) layer.push_back({"probes", options.probes, "the command line"});
  return layer;
}

Path find_machine(const std::string& name) {
  if (name.empty()) return {};
  const bool is_name = name.find('/') == std::string::npos;
  Words known;
  for (const auto& folder : {site_dir() / "machines", data_dir() / "machines"}) {
    for (const auto& file : files_in(folder, ".toml")) {
      if (is_name && file.stem() == name) return file;
      add_once(known, file.stem());
    }
  }
  std::error_code absent;
  if (!exists(Path(name), absent)) {
    if (const auto declared = as_declared(name, known); declared != name)
      return find_machine(declared);
    throw InputError("--machine: " + (is_name && !Path(name).has_extension()
                                          ? unknown_name("machine", name, known)
                                          : name + ": no such file"));
  }
  // Every worker reads it again.
  if (!is_regular_file(Path(name))) throw InputError("--machine: " + name + " is not a plain file");
  return canonical(Path(name));
}

void reword_remedies(Catalog& catalog, const std::string& backend_name) {
  const CatalogEntry* backend = catalog.find("backend", backend_name);
  if (backend == nullptr) return;
  // The standard codes come first. A plugin's own keep their remedies.
  for (CodeDecl& code : std::span(catalog.codes).first(standard_codes().size())) {
    for (const auto& [pattern, remedy] : member(backend->advice, "remedies").items()) {
      if (remedy.is_string() && has_trait({code.code}, pattern))
        code.remedy = remedy.get<std::string>();
    }
  }
}

// Workers inherit the variable, and their backends and probes search those places.
void announce_library_places(const Setting& libraries) {
  Words places = libraries.words();
  if (places.empty()) libraries.reject("libraries: no place is named");
  for (std::string& place : places) {
    std::error_code absent;
    if (contains({"environment", "system"}, lower_case(place))) {
      place = lower_case(place);
    } else if (!place.starts_with('/')) {
      libraries.reject(
          fmt::format("libraries: '{}' is not environment, system or an absolute path", place));
    } else if (!exists(Path(place), absent)) {
      libraries.reject("libraries: " + place + ": no such file or folder");
    }
  }
  unsetenv(library_places_variable);
  if (!libraries.origin.empty()) setenv(library_places_variable, joined(places, "\n").c_str(), 1);
}

}  // namespace

Plan make_plan(Loop& loop, const Options& options, const std::vector<Path>& more_plugins) {
  Assignments layers = site_layer();
  std::vector<Path> plugin_dirs = plugin_dirs_in(layers);
  extend(plugin_dirs, {options.plugin_dirs.begin(), options.plugin_dirs.end()});

  Assignments upper;
  if (!options.profile.empty()) {
    std::vector<Path> with_profiles{vendor_plugin_dir()};
    extend(with_profiles, plugin_dirs);
    for (const auto& file : more_plugins) with_profiles.push_back(file.parent_path());
    upper = profile_layers(options.profile, with_profiles);
  }
  extend(upper, flag_layer(options));
  // The site's plugin directories stay, whatever a profile lists.
  extend(plugin_dirs, plugin_dirs_in(upper));
  extend(layers, upper);

  Path machine_file = find_machine(options.machine);
  std::vector<Path> files = plugin_files(plugin_dirs);
  for (const auto& file : more_plugins) {
    // A new build of a plugin takes the place of the installed one.
    std::erase_if(files, [&](const Path& other) { return other.filename() == file.filename(); });
    files.push_back(file);
  }
  Catalog catalog = read_catalog(loop, files);
  for (const auto& each : catalog.files) {
    if (!each.problem.empty()) log(PP_LOG_WARNING, each.file.string() + ": " + each.problem);
  }
  if (options.verbose && catalog.find("reporter", "console") != nullptr) {
    layers.push_back({"reporter.console.verbose", true, "--verbose"});
  }
  add_instances(catalog, layers);
  Settings settings(catalog, layers);
  if (contains({"sim", "faults"}, settings["backend"].text())) {
    settings["backend"].reject("`sim` is chosen by --machine, and `faults` by --inject");
  }
  if (!settings["backend"].origin.empty() && machine_file.empty()) {
    static_cast<void>(catalog.get("backend", settings["backend"].text()));
  }
  announce_library_places(settings["libraries"]);
  reword_remedies(catalog, machine_file.empty() ? settings["backend"].text() : "sim");
  return {options, std::move(catalog), std::move(settings), std::move(machine_file)};
}

void set_run_timeout(Loop& loop, Seconds timeout, Instant start) {
  if (timeout == Seconds::zero()) return;
  const Seconds for_clean_up = std::min(timeout / 3, Seconds(2));
  loop.set_deadline(start + timeout - for_clean_up, start + timeout,
                    fmt::format("the timeout of {} left no more time", format_duration(timeout)));
}

Words Plan::probes() const {
  const Setting& probes = settings["probes"];
  if (probes.items.empty()) {
    throw InputError((probes.origin.empty() ? options.profile : probes.origin) +
                     ": no probes; list some in `probes`, or name them on the command line");
  }
  return probes.words();
}

std::string Plan::evidence() const {
  if (!machine_file.empty()) return "simulated";
  return options.loopback > 0 ? "loopback" : "hardware";
}

Path Plan::out_dir() const {
  const std::string out = settings["out"].text();
  return out.empty() ? default_out_dir() : std::filesystem::absolute(out).lexically_normal();
}

bool Plan::needs_devices() const {
  if (evidence() != "hardware" || !settings["devices"].items.empty()) return true;
  return std::ranges::any_of(probes(), [&](const std::string& name) {
    const CatalogEntry* probe = catalog.find("probe", name);
    return probe == nullptr || probe->needs_backend();
  });
}

BackendChoice Plan::backend_for(const CatalogEntry& probe) const {
  const bool is_installed =
      !machine_file.empty() || catalog.find("backend", settings["backend"].text()) != nullptr;
  return probe.needs_backend() || is_installed ? backend() : BackendChoice{};
}

BackendChoice Plan::backend() const {
  Words names{machine_file.empty() ? settings["backend"].text() : "sim"};
  if (!options.faults.empty()) names.emplace_back("faults");
  BackendChoice choice{{}, machine_file, options.loopback, options.faults};
  for (const auto& name : names) {
    const CatalogEntry* entry = catalog.find("backend", name);
    if (entry == nullptr) {
      throw std::runtime_error(fmt::format(
          "the backend '{}' is not installed, or this build was made without it", name));
    }
    choice.layers.push_back({entry->file, name});
  }
  return choice;
}

Seconds Plan::stall_of(const CatalogEntry& probe) const {
  const Seconds own = settings.of(probe, "stall").duration();
  return own > Seconds::zero() ? own : settings["stall"].duration();
}

Seconds Plan::deadline_of(const CatalogEntry& probe) const {
  const Seconds own = settings.of(probe, "timeout").duration();
  if (own > Seconds::zero()) return own;
  const Setting* soak = settings.find(key_prefix(probe) + "duration");
  const bool soaks =
      soak != nullptr && soak->param.type == PP_TYPE_DURATION && !soak->items.empty();
  return std::chrono::minutes(30) + (soaks ? soak->duration() : Seconds::zero());
}

Seconds Plan::startup_allowance(std::size_t device_count) const {
  // Simulated devices have no driver to wait for.
  if (!machine_file.empty()) return 3 * settings["stall"].duration();
  return Seconds(60 + 10 * static_cast<double>(device_count));
}

std::vector<const Setting*> Plan::settings_in_use() const {
  const Words chosen = settings["probes"].words();
  std::vector<const Setting*> used;
  for (const auto& setting : settings.all()) {
    const Words path = split(setting.key, '.');
    if (path.size() == 1 ||
        (path[0] == "probe" ? contains(chosen, path[1]) : !setting.origin.empty())) {
      used.push_back(&setting);
    }
  }
  return used;
}

}  // namespace peerproof::core
