#include "core/analysis/results/redact.hpp"

#include <pwd.h>
#include <unistd.h>

#include <peerproof/report_keys.hpp>

#include "core/analysis/results/document.hpp"
#include "core/base/environment.hpp"

namespace peerproof::core {
namespace {

constexpr std::string_view redacted = "redacted";
constexpr auto nowhere = std::string::npos;

// Which letters of a text are to be hidden, or may be.
using Mask = std::vector<bool>;

void mark(Mask& mask, std::size_t start, std::size_t end) {
  std::fill(mask.begin() + static_cast<std::ptrdiff_t>(start),
            mask.begin() + static_cast<std::ptrdiff_t>(end), true);
}

bool is_whole_word(const std::string& text, std::size_t start, std::size_t end) {
  return (start == 0 || !is_word_letter(text[start - 1])) &&
         (end == text.size() || !is_word_letter(text[end]));
}

// Hides each place at which `accepts(start, end)` holds.
void hide(Mask& hidden, const std::string& text, const std::string& secret, auto accepts) {
  for (auto at = text.find(secret); at != nowhere; at = text.find(secret, at + 1)) {
    if (accepts(at, at + secret.size())) mark(hidden, at, at + secret.size());
  }
}

// Also those of devices that the run did not select, and prefixes as people type them.
void hide_uuids(Mask& hidden, const std::string& lowered) {
  for (const std::string_view prefix : {"gpu-", "mig-"}) {
    for (auto at = lowered.find(prefix); at != nowhere; at = lowered.find(prefix, at + 1)) {
      const std::size_t start = at + prefix.size();
      const std::size_t end =
          std::min(lowered.find_first_not_of("0123456789abcdef-", start), lowered.size());
      if (end - start >= 8) mark(hidden, at, end);
    }
  }
}

// From each slash that begins a path to the next space. That of "node0/gpu1" begins none.
Mask paths_in(const std::string& text) {
  Mask paths(text.size());
  for (auto at = text.find('/'); at != nowhere; at = text.find('/', at + 1)) {
    if (at > 0 && is_word_letter(text[at - 1])) continue;
    const std::size_t end = std::min(text.find_first_of(" \n", at), text.size());
    mark(paths, at, end);
    at = end - 1;
  }
  return paths;
}

// All of a command but the program's name and the names of its flags.
Mask values_in(const std::string& text) {
  Mask values(text.size());
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(" =", start), text.size());
    const std::string_view word = std::string_view(text).substr(start, end - start);
    if (!word.starts_with("--") && word != "peerproof") mark(values, start, end);
    start = end + 1;
  }
  return values;
}

// What follows each `lead`, up to one of `ends`.
Words words_after(const std::string& text, std::string_view lead, const char* ends) {
  Words words;
  for (auto at = text.find(lead); at != nowhere; at = text.find(lead, at + 1)) {
    const std::size_t start = at + lead.size();
    words.push_back(text.substr(start, text.find_first_of(ends, start) - start));
  }
  return words;
}

Words owners_of_homes(const std::string& lowered) {
  Words owners;
  for (const char* homes : {"/home/", "/users/"}) {
    for (const auto& owner : words_after(lowered, homes, "/ \n\"':,")) {
      if (!owner.empty()) owners.push_back(owner);
    }
  }
  return owners;
}

}  // namespace

Redactor::Redactor() {
  add_host(host_name());
  add_host(kernels_host_name());
  const passwd* account = getpwuid(getuid());
  for (const std::string& user :
       {std::string(account == nullptr ? "" : account->pw_name), variable("USER"),
        variable("SUDO_USER"), Path(variable("HOME")).filename().string()}) {
    if (!user.empty() && user != "root") add_once(users_, lower_case(user));
  }
}

Redactor::Redactor(const Json& document) : Redactor() {
  for (const char* key : {keys::host, keys::nodes, keys::devices, keys::inventory}) {
    collect(member(document, key), key);
  }
  for (const Json& host : member(document, keys::missing_hosts)) collect(host, keys::host);
  const std::string command = text_at(document, keys::command);
  for (const char* flag : {"--coordinator ", "--coordinator="}) {
    for (const auto& host : words_after(command, flag, ": ")) add_host(host);
  }
  for (const auto& owner :
       owners_of_homes(lower_case(command + " " + text_at(document, keys::directory)))) {
    add_once(users_, owner);
  }
  for (const Json& device : member(document, keys::devices)) {
    for (const auto& part : split(text_at(device, keys::id), '/')) add_once(ids_, part);
  }
}

Words Redactor::names() const {
  Words all = names_;
  all.insert(all.end(), users_.begin(), users_.end());
  return all;
}

void Redactor::add_host(const std::string& host) {
  if (host.empty()) return;
  add_once(names_, host);
  const std::string short_name = host.substr(0, host.find('.'));
  // The start of an address is only a number.
  if (short_name.find_first_not_of("0123456789") != nowhere) add_once(names_, short_name);
}

void Redactor::collect(const Json& value, const std::string& key) {
  if (value.is_string() && value != "unknown" && !value.get<std::string>().empty()) {
    if (key == keys::host) add_host(value);
    if (key == keys::serial || key == keys::uuid) add_once(names_, value.get<std::string>());
  }
  if (!value.is_structured()) return;
  for (const auto& [name, inner] : value.items()) collect(inner, name);
}

std::string Redactor::apply(const std::string& text, Kind kind) const {
  const std::string lowered = lower_case(text);
  const Mask paths = kind == Kind::path ? Mask(text.size(), true) : paths_in(text);
  const Mask chosen = kind == Kind::typed ? values_in(text) : paths;
  Mask hidden(text.size());
  hide_uuids(hidden, lowered);
  for (const auto& name : names_) {
    // A host may be called gpu1 or gpu, and hiding that id alone would reveal the name.
    const bool is_like_an_id =
        std::ranges::any_of(ids_, [&](const auto& id) { return id.starts_with(name); });
    // Only whole words in a sentence, or a host named "a" would blank most of it.
    if (kind != Kind::fixed && !contains(ids_, name)) {
      hide(hidden, text, name,
           [&](auto start, auto end) { return is_whole_word(text, start, end); });
    }
    hide(hidden, lowered, lower_case(name), [&](auto start, auto end) {
      return (is_like_an_id ? paths : chosen)[start] &&
             (name.size() >= 3 || is_whole_word(text, start, end));
    });
  }
  for (const Words& users : {users_, owners_of_homes(lowered)}) {
    for (const auto& user : users) {
      hide(hidden, lowered, user,
           [&](auto start, auto end) { return paths[start] && is_whole_word(text, start, end); });
    }
  }
  std::string left;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!hidden[at]) left += text[at];
    if (hidden[at] && (at == 0 || !hidden[at - 1])) left += redacted;
  }
  return left;
}

Redactor::Kind Redactor::kind_under(const std::string& key) {
  static const Words fixed{
      keys::id,     keys::ids,      keys::src,     keys::dst,   keys::probe,  keys::mechanism,
      keys::path,   keys::status,   keys::code,    keys::kind,  keys::style,  keys::severity,
      keys::action, keys::evidence, keys::verdict, keys::scope, keys::program};
  if (contains(fixed, key)) return Kind::fixed;
  if (key == keys::directory || key == keys::run_id || key == keys::machine || key == keys::profile)
    return Kind::path;
  const bool is_typed = key == keys::command || key == keys::repeat || key == keys::settings ||
                        key == keys::environment;
  return is_typed ? Kind::typed : Kind::prose;
}

void Redactor::scrub(Json& value, Kind kind, bool has_free_keys) const {
  if (value.is_string()) value = apply(value.get_ref<const std::string&>(), kind);
  if (!value.is_structured()) return;
  for (const auto& [key, inner] : value.items()) {
    if (key == keys::host && inner.is_string()) {
      inner = redacted;
    } else {
      scrub(inner, kind == Kind::prose && !has_free_keys ? kind_under(key) : kind,
            key == keys::facts);
    }
  }
}

void redact(Json& document) { Redactor(document).scrub(document); }

}  // namespace peerproof::core
